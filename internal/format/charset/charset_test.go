package charset_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/charset"
)

func decode(file, declared string) (string, error) {
	text, err := charset.Open(func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(file)), nil }, declared)
	if err != nil {
		return "", err
	}
	defer text.Close()
	all, err := io.ReadAll(text)
	return string(all), err
}

func encode(t *testing.T, name, text string) string {
	t.Helper()
	e, ok := charset.Lookup(name)
	require.True(t, ok, name)
	file, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return file
}

func TestUnicodeNeedsNoName(t *testing.T) {
	const text = "id,name\n1,Zürich 東京 🗺\n"
	for _, name := range []string{"utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"} {
		for _, c := range [][2]string{{"", ""}, {"", strings.TrimRight(name, "lbe")}, {"\ufeff", ""}, {"\ufeff\ufeff", "latin1"}} {
			got, err := decode(encode(t, name, c[0]+text), c[1])
			require.NoError(t, err)
			assert.Equal(t, text, got, "%s with the mark %q, declared as %q", name, c[0], c[1])
		}
	}
}

func TestAWholeFileHasOneEncoding(t *testing.T) {
	long := strings.Repeat("plain\n", 30_000)
	for file, want := range map[string]string{
		"":                      "",
		long + "\x80 caf\xe9":   long + "€ café",
		"é ü\n" + long + "\xe9": "é ü\n" + long + "\xe9", // the stray byte is left to cost its own row
	} {
		got, err := decode(file, "")
		require.NoError(t, err)
		assert.True(t, got == want, "it ends in %q", got[max(0, len(got)-10):])
	}
	straddling := strings.Repeat("a", 64<<10-1) + "東"
	got, err := decode(straddling, "")
	require.NoError(t, err)
	assert.True(t, got == straddling)
}

func TestOtherEncodingsMustBeNamed(t *testing.T) {
	for name, text := range map[string]string{"1251": "name\nМосква", "shift_jis": "name\n東京タワー", "cp850": "name\nZürich"} {
		file := encode(t, name, text)
		_, err := decode(file, "")
		require.ErrorContains(t, err, "line 2 is not UTF-8")
		require.ErrorContains(t, err, "source.encoding")
		assert.True(t, fault.IsPermanent(err))

		got, err := decode(file, name)
		require.NoError(t, err)
		assert.Equal(t, text, got)
	}
	_, err := decode("a", "klingon")
	require.ErrorContains(t, err, `"klingon" is unknown`)
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]encoding.Encoding{
		"UTF-8\r\n": unicode.UTF8, "65001": unicode.UTF8, "1252": charmap.Windows1252, "ISO-8859-1": charmap.Windows1252,
		"ANSI 1251": charmap.Windows1251, "OEM 866": charmap.CodePage866, "437": charmap.CodePage437, "88592": charmap.ISO8859_2,
		"ISO 885915": charmap.ISO8859_15, "SJIS": japanese.ShiftJIS, "CP936": simplifiedchinese.GBK, "": nil, "99": nil, "iso-2022-kr": nil,
	} {
		got, ok := charset.Lookup(name)
		assert.True(t, got == want && ok == (want != nil), "%q gives %v", name, got)
	}
}
