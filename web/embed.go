// Package web embeds the code that runs in browsers.
package web

import "embed"

// Files has the folders console (the page), live (the browser module) and
// maplibre, which has MapLibre only if make has put it there.
//
//go:embed console live maplibre
var Files embed.FS
