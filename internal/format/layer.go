package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
)

// ChooseLayer returns the index of the layer that source.layer names, or of the
// only one. A layer in a folder also goes by its name without that.
func (in Input) ChooseLayer(names []string) (int, error) {
	want := in.Settings.Layer
	if want == "" && len(names) == 1 {
		return 0, nil
	} else if want == "" {
		return 0, fault.Permanentf("name one in source.layer", "%s has %d layers: %s", in.Name, len(names), List(names))
	}
	for _, matches := range []func(string) bool{
		func(name string) bool { return name == want },
		func(name string) bool { return strings.EqualFold(name, want) },
		func(name string) bool { return strings.EqualFold(name[strings.LastIndex(name, "/")+1:], want) },
	} {
		i := slices.IndexFunc(names, matches)
		if i >= 0 && slices.ContainsFunc(names[i+1:], matches) {
			return 0, fault.Permanentf("give its whole name in source.layer", "%s has several layers called %q: %s", in.Name, want, List(names))
		} else if i >= 0 {
			return i, nil
		}
	}
	return 0, fault.Permanentf("correct source.layer", "%s has no layer %q, only %s", in.Name, want, List(names))
}

// List quotes names from a file for a message, which stays short however many and long they are.
func List(names []string) string {
	const most = 50
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.100q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
