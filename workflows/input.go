package workflows

import (
	"bytes"
	"encoding/json"
)

// UnmarshalJSON refuses an unknown field, so that a slip does not run something else than was meant.
func (in *RefreshInput) UnmarshalJSON(text []byte) error {
	type plain RefreshInput
	return strictly(text, (*plain)(in))
}

// UnmarshalJSON refuses an unknown field, so that a slip does not run something else than was meant.
func (in *BackfillInput) UnmarshalJSON(text []byte) error {
	type plain BackfillInput
	return strictly(text, (*plain)(in))
}

// UnmarshalJSON refuses an unknown field, so that a slip does not run something else than was meant.
func (in *VerifyInput) UnmarshalJSON(text []byte) error {
	type plain VerifyInput
	return strictly(text, (*plain)(in))
}

// UnmarshalJSON refuses an unknown field, so that a slip does not run something else than was meant.
func (in *MaintainInput) UnmarshalJSON(text []byte) error {
	type plain MaintainInput
	return strictly(text, (*plain)(in))
}

// UnmarshalJSON is lenient, as the state's is.
func (m *maintenance) UnmarshalJSON(text []byte) error {
	type plain maintenance
	return json.Unmarshal(text, (*plain)(m))
}

// UnmarshalJSON is lenient, as the state's is.
func (v *verification) UnmarshalJSON(text []byte) error {
	type plain verification
	return json.Unmarshal(text, (*plain)(v))
}

// UnmarshalJSON is lenient again, since a newer worker may have written the state.
func (s *state) UnmarshalJSON(text []byte) error {
	type plain state
	return json.Unmarshal(text, (*plain)(s))
}

func strictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
