package event

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

// placeholder is what Debezium sends for a large value that an update has left
// alone, and that PostgreSQL therefore has not logged. Each type has its own form of it.
type placeholder struct {
	bytes []byte
	texts []string
}

// The points that stand for an unchanged geometry and geography, as EWKB in base64.
var placeholderPoints = []string{
	"AQEAACDmEAAAAAAA/IPXl8EAAAD8g9eXwQ==", // -99999999 -99999999
	"AQEAACDmEAAADCHn/f9/ZkAYQs77/39WQA==", // 179.999999 89.999999
}

func newPlaceholder(setting string) placeholder {
	b := []byte(cmp.Or(setting, "__debezium_unavailable_value"))
	if digits, isHex := strings.CutPrefix(setting, "hex:"); isHex {
		if decoded, err := hex.DecodeString(digits); err == nil && len(decoded) > 0 {
			b = decoded
		}
	}
	hstore := fmt.Sprintf("{%q:%[1]q}", b)
	return placeholder{bytes: b, texts: []string{
		string(b), hstore, nameUUID(b), base64.StdEncoding.EncodeToString(b), base64.URLEncoding.EncodeToString(b), hex.EncodeToString(b),
	}}
}

// nameUUID is Java's UUID.nameUUIDFromBytes.
func nameUUID(name []byte) string {
	u := md5.Sum(name)
	u[6], u[8] = u[6]&0x0f|0x30, u[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

func (p placeholder) is(v value) bool {
	const longest = 4096 // spares a large value the parsing
	switch {
	case slices.Contains(p.texts, v.Text):
		return true
	case v.Type != record.JSON || len(v.Text) > longest:
		return false
	case v.isObject():
		if !strings.Contains(v.Text, `"wkb"`) {
			return false
		}
		o, _ := v.members()
		wkb := o.get("wkb").Text
		return slices.Contains(placeholderPoints, wkb) || slices.Contains(p.texts, wkb) ||
			isNumber(o.get("x"), -99999999) && isNumber(o.get("y"), -99999999)
	}
	elements, _ := v.elements()
	return len(elements) == 1 && slices.Contains(p.texts, elements[0].Text) ||
		slices.EqualFunc(elements, p.bytes, func(e value, b byte) bool { return isNumber(e, float64(int8(b))) })
}

func isNumber(v value, want float64) bool {
	n, err := strconv.ParseFloat(v.Text, 64)
	return err == nil && n == want
}
