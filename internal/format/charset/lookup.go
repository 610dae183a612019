package charset

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// unicodes has the names and code pages of Unicode's own encodings.
var unicodes = map[string]encoding.Encoding{
	"utf8": unicode.UTF8, "utf8sig": unicode.UTF8, "utf8bom": unicode.UTF8, "65001": unicode.UTF8,
	"utf16": utf16LE, "utf16le": utf16LE, "1200": utf16LE, "utf16be": utf16BE, "1201": utf16BE,
	"utf32": utf32LE, "utf32le": utf32LE, "12000": utf32LE, "utf32be": utf32BE, "12001": utf32BE,
}

// aliases has the code pages whose number is no part of a registered name.
var aliases = map[string]string{
	"ansi": "windows-1252", "858": "ibm00858", "932": "shift_jis", "936": "gbk", "949": "euc-kr", "950": "big5",
	"10000": "macintosh", "macroman": "macintosh", "10007": "x-mac-cyrillic", "20866": "koi8-r", "21866": "koi8-u",
	"20932": "euc-jp", "54936": "gb18030", "28591": "iso-8859-1", "28592": "iso-8859-2", "28605": "iso-8859-15",
}

// Lookup finds an encoding by its name or its code page, as a configuration or a
// Shapefile's .cpg writes them: UTF-8, latin1, 1252, ANSI 1251, CP850, 88591.
// As in browsers, Latin-1 and ASCII mean Windows-1252, which extends them.
func Lookup(name string) (encoding.Encoding, bool) {
	name = strings.Trim(name, byteOrderMark+" \t\r\n\x00")
	short := squeeze(name)
	page := short
	for _, prefix := range []string{"windows", "win", "ansi", "oem", "cp", "iso"} {
		if rest, has := strings.CutPrefix(short, prefix); has && rest != "" {
			page = rest
			break
		}
	}
	if e, has := unicodes[page]; has {
		return e, true
	}
	names := []string{aliases[page], name, short, "windows-" + page, "ibm" + page}
	if part, has := strings.CutPrefix(page, "8859"); has {
		names = append(names, "iso-8859-"+part)
	}
	for _, name := range names {
		if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
			return e, true
		}
		if e, err := ianaindex.IANA.Encoding(name); err == nil && e != nil {
			return e, true
		}
	}
	return nil, false
}

var punctuation = strings.NewReplacer("-", "", "_", "", " ", "")

func squeeze(name string) string { return punctuation.Replace(strings.ToLower(name)) }
