package main

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// widestColumn keeps one long value from pushing every row's later cells off the screen.
const widestColumn = 60

// table lines up rows in columns.
type table struct {
	header []string
	rows   [][]string
}

// newTable starts a table. With no header, it is a list of labelled facts.
func newTable(header ...string) *table { return &table{header: header} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// fact adds a labelled value, unless it is empty.
func (t *table) fact(label, value string) {
	if value != "" {
		t.add(label+":", value)
	}
}

// table prints t without the columns that are empty in every row.
func (p *printer) table(t *table) {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if cell != "" {
				widths[i] = max(widths[i], 1, min(displayWidth(escape(cell)), widestColumn), len(t.heading(i)))
			}
		}
	}
	if len(t.header) > 0 && len(t.rows) > 0 {
		p.row(t.header, widths, func(int, string) color { return bold })
	}
	for _, row := range t.rows {
		p.row(row, widths, t.color)
	}
}

func (t *table) heading(column int) string {
	if column < len(t.header) {
		return t.header[column]
	}
	return ""
}

func (t *table) color(column int, cell string) color {
	if slices.Contains([]string{"ACTION", "OUTCOME", "STATE"}, t.heading(column)) {
		return wordColor(cell)
	}
	return plain
}

func (p *printer) row(cells []string, widths []int, style func(column int, cell string) color) {
	var line strings.Builder
	gap := 0
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		if cell != "" {
			line.WriteString(strings.Repeat(" ", gap))
			line.WriteString(string(p.paint(style(i, cell), cell)))
			gap = 0
		}
		gap += max(widths[i]-displayWidth(escape(cell)), 0) + 2
	}
	p.linef("%s", safe(line.String()))
}

func displayWidth(text safe) int {
	columns := 0
	for _, r := range string(text) {
		switch {
		case r <= unicode.MaxASCII:
			columns++
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case width.LookupRune(r).Kind() == width.EastAsianWide, width.LookupRune(r).Kind() == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
