package files

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
)

const convert = "convert it to GeoJSON, CSV, GeoPackage or a zipped Shapefile, as ogr2ogr does"

// strangers are files that people send, and that no format here reads.
var strangers = []struct {
	at                      int
	signature, what, remedy string
}{
	{0, "\x00\x00\x27\x0A", "the .shp of a Shapefile", "zip it together with its .dbf, .shx, .prj and .cpg"},
	{0, "\xD0\xCF\x11\xE0", "an Excel workbook", "save it as CSV"},
	{30, "[Content_Types].xml", "an Excel workbook", "save it as CSV"},
	{0, "PAR1\x15", "a Parquet file", convert},
	{0, "fgb\x03", "a FlatGeobuf file", convert},
	{0, "%PDF-", "a PDF document", "correct source.files"},
	{0, "\x1F\x8B", "compressed over and over", "unpack it"},
	{0, "\x28\xB5\x2F\xFD", "compressed with zstd", "use gzip"},
	{0, "\xFD7zXZ", "compressed with xz", "use gzip"},
	{4, "1AY&SY", "compressed with bzip2", "use gzip"},
	{0, "7z\xBC\xAF", "a 7-Zip archive", "use zip or gzip"},
	{257, "ustar", "a tar archive", "use zip, or gzip alone"},
}

var (
	startsHTML = regexp.MustCompile(`(?is)^(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|head|body|title|meta|script|h1|div)\b`)
	startsXML  = regexp.MustCompile(`^<(\?xml|[\w:]+\s+xmlns)`)
	startsJSON = regexp.MustCompile(`^(\x1E|\{\s*["}]|\[\s*[{\]])`)
)

// format goes by the setting, then the content, and then the extension, which suppliers often get wrong.
func (c *content) format() (string, error) {
	for _, s := range strangers {
		if bytes.HasPrefix(c.head[min(s.at, len(c.head)):], []byte(s.signature)) {
			return "", fault.Permanentf(s.remedy, "%s is %s", c.Name, s.what)
		}
	}
	// Without its zeros and its byte order mark, the ASCII in UTF-16 reads as ASCII.
	text := strings.TrimSpace(strings.TrimPrefix(strings.ToValidUTF8(strings.ReplaceAll(string(c.head), "\x00", ""), ""), "\uFEFF"))
	switch named := byExtension[c.extension]; {
	case len(c.head) == 0:
		return "", fault.Permanentf("have it sent again; a layer without features is a header alone, or a FeatureCollection with none", "%s is empty", c.Name)
	case startsHTML.MatchString(text):
		return "", fault.Permanentf("see whether that is a server's error or login page, and use the address of the data itself", "%s is an HTML page", c.Name)
	case startsXML.MatchString(text):
		return "", fault.Permanentf("unless it is a server's error, "+convert, "%s is XML", c.Name)
	case c.Settings.Format != "":
		return c.Settings.Format, nil
	case bytes.HasPrefix(c.head, []byte("SQLite format 3\x00")):
		return config.FormatGeoPackage, nil
	case c.isZip():
		return config.FormatShapefile, nil
	case startsJSON.MatchString(text):
		return config.FormatGeoJSON, nil
	case named != "":
		return named, nil
	}
	return config.FormatCSV, nil
}
