package value

import "github.com/berth-io/berth/server/internal/problem"

// Place is a problem.Pos in half the space. The zero Place is unknown.
type Place struct {
	file         *string
	line, column int32
}

// PlaceOf returns pos as a Place.
func PlaceOf(pos problem.Pos) Place {
	return Place{file: &pos.File, line: int32(pos.Line), column: int32(pos.Column)}
}

// Pos returns the file, line and column.
func (p Place) Pos() problem.Pos {
	pos := problem.Pos{Line: int(p.line), Column: int(p.column)}
	if p.file != nil {
		pos.File = *p.file
	}
	return pos
}
