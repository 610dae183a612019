package event

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

const (
	// maxScale is PostgreSQL's limit on the digits after the point.
	maxScale = 16383
	// maxDecimalBytes holds nearly 10,000 digits.
	maxDecimalBytes = 4096
)

// decimal reads Java's form of one: a big-endian integer in two's complement, and where its point goes.
func decimal(encoded, scaleText string) (string, error) {
	scale, err := strconv.Atoi(scaleText)
	if err != nil || scale > maxScale || scale < -maxScale {
		return "", fmt.Errorf("%.40q is not a decimal's scale", scaleText)
	}
	b, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(b) == 0 || len(b) > maxDecimalBytes {
		return "", fmt.Errorf("%.40q is not a decimal in base64", encoded)
	}
	n, sign := new(big.Int).SetBytes(b), ""
	if b[0] >= 0x80 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))), n)
		sign = "-"
	}
	digits := n.String()
	switch {
	case scale <= 0 && n.Sign() == 0:
		return "0", nil
	case scale <= 0:
		return sign + digits + strings.Repeat("0", -scale), nil
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:], nil
}

func isVariableDecimal(v value) bool {
	if !v.isObject() || !strings.HasPrefix(v.Text, `{"scale":`) {
		return false
	}
	o, _ := v.members()
	return len(o) == 2 && o.get("scale").Type == record.Bigint && o.get("value").isString()
}

// isEncodedDecimal tells base64 from what decimal.handling.mode=string writes.
func isEncodedDecimal(text string) bool {
	_, notBase64 := base64.StdEncoding.DecodeString(text)
	_, notNumber := strconv.ParseFloat(text, 64)
	return text != "" && notBase64 == nil && notNumber != nil && record.NumberType(text) == ""
}
