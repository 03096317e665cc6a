package render

import (
	"encoding/hex"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// File is a rendered file. It is plain data: whoever stores all its fields can Diff it later.
type File struct {
	Name    string
	Format  format.Format
	Content string // any bytes
	Hash    string // the SHA-256 of Content, in hex
	// Sensitive holds the pointers to what a diff must hide, even after the set drops them.
	Sensitive []string
	// Tree is the value as YSON if the format is env or properties, which cannot be read back.
	Tree string
}

// Hash returns one hash, in hex, for the names and contents of files in natural order.
func Hash(files []*File) string {
	parts := make([]string, 0, 2*len(files))
	for _, f := range files {
		parts = append(parts, f.Name, f.Hash)
	}
	return hex.EncodeToString([]byte(digest(parts...)))
}

// read returns the value that a reader of the file sees, or nil for a text file.
func (f *File) read() *value.Value {
	as, data := f.Format, f.Content
	switch f.Format {
	case Text:
		return nil
	case format.JS:
		as, data = format.JSON, strings.TrimPrefix(data, "module.exports = ")
	case format.Env, format.Properties:
		as, data = format.YSON, f.Tree
	default:
	}
	// A file that cannot be read back counts as text: any change of its bytes is a change.
	var uncached *Cache
	return uncached.parseBase(newDocument(Source{Name: f.Name, Data: data}, limits.None()), as).value
}
