package shapefile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/charset"
)

// languages has the values of a .dbf's language byte for each code page. 87 is not
// among them: it means the writer's own code page, and is often put on UTF-8 too.
var languages = map[string][]byte{
	"437": {1, 9, 11, 13, 15, 17, 21, 24, 25, 27}, "850": {2, 10, 14, 16, 18, 20, 22, 26, 29, 37, 55},
	"852": {31, 34, 35, 64, 100, 135}, "860": {36}, "863": {28, 108}, "865": {8, 23, 102}, "866": {38, 101},
	"737": {106, 134}, "857": {107, 136}, "861": {103}, "874": {80, 124},
	"932": {19, 123}, "936": {77, 122}, "949": {78, 121}, "950": {79, 120},
	"1250": {200}, "1251": {201}, "1252": {3, 88, 89}, "1253": {203}, "1254": {202}, "1255": {125}, "1256": {126}, "1257": {204},
	"10000": {4}, "10007": {150},
}

// findEncoding takes the configuration's word, or the .cpg's, or the .dbf's, and only then looks at the text.
func findEncoding(ctx context.Context, l layer, configured string, language byte) (encoding.Encoding, error) {
	cpg, err := l.note(ctx, ".cpg")
	if err != nil {
		return nil, err
	} else if strings.EqualFold(cpg, "system") { // QGIS's word for none
		cpg = ""
	}
	name := cmp.Or(configured, cpg)
	for page, values := range languages {
		if name == "" && slices.Contains(values, language) {
			name = page
		}
	}
	if name == "" {
		return byText(ctx, l)
	} else if e, known := charset.Lookup(name); known {
		return e, nil
	}
	return nil, fault.Permanentf("name one in source.encoding, such as utf-8 or windows-1252", "%s has the unknown encoding %.40q", l[".dbf"], name)
}

// byText reads through the table, since all its rows have one encoding.
func byText(ctx context.Context, l layer) (encoding.Encoding, error) {
	t, err := openTable(ctx, l)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	// A letter that is cut off at a cell's end is UTF-8 only if whole ones are found too.
	var whole, cut, invalid bool
	judge := func(text []byte, width int) {
		if kept := wholeLetters(text, width); !isASCII(text) {
			whole, cut, invalid = whole || !isASCII(kept), cut || len(kept) < len(text), invalid || !utf8.Valid(kept)
		}
	}
	for _, c := range t.columns {
		judge([]byte(c.name), nameBytes)
	}
	for n := int64(0); n < t.count && !invalid; n++ {
		live, err := t.next()
		if err != nil {
			return nil, err
		}
		for _, c := range t.columns {
			if live && c.kind == 'C' {
				judge(t.cell(c), c.width)
			}
		}
	}
	if invalid || cut && !whole {
		return charmap.Windows1252, nil
	}
	return unicode.UTF8, nil
}

// decodeFunc returns as UTF-8 the text of a cell of that width.
type decodeFunc func(text []byte, width int) string

// decoder leaves a stray byte in UTF-8 as it is, so that it is never replaced unseen.
func decoder(e encoding.Encoding) decodeFunc {
	d := e.NewDecoder()
	return func(text []byte, width int) string {
		if isASCII(text) {
			return string(text)
		} else if e == unicode.UTF8 {
			return string(wholeLetters(text, width))
		} else if decoded, err := d.Bytes(text); err == nil {
			return string(decoded)
		}
		return string(text)
	}
}

// wholeLetters drops the start of a letter in UTF-8 that a writer has cut off, to fit a width.
func wholeLetters(text []byte, width int) []byte {
	for i := max(len(text)-utf8.UTFMax+1, 0); i < len(text) && len(text) == width; i++ {
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}
