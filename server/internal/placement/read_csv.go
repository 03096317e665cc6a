package placement

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/text"
)

// A header is looked for this far down, below any title and notes.
const maxLinesAboveHeader = 50

// table is the part of a CSV file that starts at its header.
type table struct {
	text       string
	linesAbove int
	separator  rune
}

func (t table) rows() *csv.Reader {
	rows := csv.NewReader(strings.NewReader(t.text))
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = t.separator, -1, true
	rows.TrimLeadingSpace = t.separator != '\t'
	return rows
}

// findTable looks for the first line that has a cell "name", with any usual separator.
func findTable(content string) (table, bool) {
	above, offset := 0, 0
	for line := range strings.Lines(content) {
		if above > maxLinesAboveHeader {
			break
		}
		best, widest := table{}, 0
		for _, separator := range ",;\t|" {
			if strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#"+string(separator)) {
				continue // a comment, and not the column "#"
			}
			cells, _ := table{text: line, separator: separator}.rows().Read()
			if len(cells) > widest && slices.ContainsFunc(cells, func(cell string) bool { return columnName(cell) == "name" }) {
				best, widest = table{content[offset:], above, separator}, len(cells)
			}
		}
		if widest > 0 {
			return best, true
		}
		above, offset = above+1, offset+len(line)
	}
	return table{}, false
}

func hasCSVHeader(data []byte) bool {
	content, err := text.Decode("", data)
	_, found := findTable(content)
	return err == nil && found
}

// cellText trims a cell, and unwraps ="007", which is how a spreadsheet is told to keep text.
func cellText(cell string) string {
	cell = strings.TrimFunc(cell, isBlank)
	if len(cell) >= len(`=""`) && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) {
		return cell[2 : len(cell)-1]
	}
	return cell
}

var fieldColumns = []string{"name", "provider", "state", "weight"}

// columnName returns a field's name in lower case, or a label's key as written.
func columnName(cell string) string {
	name := cellText(cell)
	if lower := strings.ToLower(name); slices.Contains(fieldColumns, lower) {
		return lower
	}
	return name
}

// csvReader reads the rows of a table.
type csvReader struct {
	*clusterReader
	table
	rows    *csv.Reader
	columns []string
}

func (r *clusterReader) readCSV(data []byte) error {
	content, err := text.Decode(r.file, data)
	if err != nil {
		return err
	}
	t, found := findTable(content)
	if !found {
		if strings.TrimSpace(content) != "" {
			r.faults.Add(problem.Pos{File: r.file, Line: 1},
				`found no header: a row with a column "name", between commas, semicolons, tabs or bars`)
		}
		return nil
	}
	// The reader allocates for a whole row before it can be counted.
	if strings.Count(t.text, string(t.separator))+strings.Count(t.text, "\n") > r.limits.Values {
		return limits.Values.Exceeded(problem.Pos{File: r.file}, "cells", r.limits.Values)
	}
	(&csvReader{clusterReader: r, table: t, rows: t.rows()}).readRows()
	return nil
}

func (r *csvReader) readRows() {
	for r.exceeded == nil {
		cells, err := r.rows.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			r.faults.Add(problem.Pos{File: r.file, Line: r.linesAbove + malformed.StartLine},
				`a double quote is out of place or not closed; put the whole cell in quotes, and double those inside it`)
			return
		}
		for i := range cells {
			cells[i] = cellText(cells[i])
		}
		if r.columns == nil {
			r.header(cells)
		} else if !r.isFiller(cells) {
			r.row(cells)
		}
	}
}

func (r *csvReader) pos(cell int) problem.Pos {
	line, column := r.rows.FieldPos(cell)
	return problem.Pos{File: r.file, Line: r.linesAbove + line, Column: column}
}

func (r *csvReader) header(cells []string) {
	seen := map[string]bool{}
	for i, cell := range cells {
		name := columnName(cell)
		if name != "" && seen[name] {
			r.faults.Add(r.pos(i), "the column %s is here twice", excerpt(name))
		} else if strings.EqualFold(name, "labels") || strings.EqualFold(name, "vars") {
			r.warnings.Add(r.pos(i), "the column %s is read as one label; a table has a column for each label, and no vars", excerpt(name))
		} else if near, ok := problem.Nearest(name, slices.Values(fieldColumns)); ok && isMisspelling(name, near) {
			r.warnings.Add(r.pos(i), "the column %s is read as a label; did you mean %q?", excerpt(name), near)
		}
		seen[name] = true
		r.columns = append(r.columns, name)
	}
}

// isMisspelling spares short words that are only near a field by chance, as "site" and "stage" are.
func isMisspelling(column, field string) bool {
	return !slices.Contains(fieldColumns, column) && len(column) > len("state") && strings.EqualFold(column[:1], field[:1])
}

// isFiller reports whether a row is blank, a comment, or the header again.
func (r *csvReader) isFiller(cells []string) bool {
	if strings.HasPrefix(cells[0], "#") && r.columns[0] == "name" || strings.HasPrefix(cells[0], "# ") {
		return true
	}
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) ||
		slices.EqualFunc(cells, r.columns, func(cell, column string) bool { return columnName(cell) == column })
}

func (r *csvReader) row(cells []string) {
	c := &Cluster{ID: ClusterID{Provider: DefaultProvider}, Weight: 1, StateSource: StateOmitted}
	if len(cells) < len(r.columns) && r.columns[len(cells)] != "" {
		r.warnings.Add(r.pos(0), "this row has %d of the header's %d cells; the rest are taken as empty", len(cells), len(r.columns))
	}
	for i, cell := range cells {
		switch {
		case cell == "":
		case i >= len(r.columns) || r.columns[i] == "" && i > 0:
			r.faults.Add(r.pos(i), "the cell %s is in no named column; if it belongs to the cell before, put that in double quotes", excerpt(cell))
			return
		default:
			r.cell(c, i, cell)
		}
	}
	switch {
	case c.ID.Name == "":
		r.faults.Add(r.pos(0), "this row has no name; remove it if it is a total or a note")
	case r.isFootnote(c.ID.Name, cells):
		r.faults.Add(r.pos(0), "the row %s looks like a total or a note; remove it or, if it is a cluster, give it a provider or a state",
			excerpt(c.ID.Name))
	default:
		c.Labels.sort()
		r.add(r.pos(0), c)
	}
}

var totalWords = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt):?$`)

// isFootnote reports whether a row is more likely a remark under the table than a cluster.
func (r *csvReader) isFootnote(name string, cells []string) bool {
	filled := 0
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		if filled++; r.columns[i] == "provider" || r.columns[i] == "state" {
			return false
		}
	}
	isProse := strings.ContainsAny(name, " `") || strings.Trim(name, "-=_*") == ""
	return totalWords.MatchString(name) || filled == 1 && len(r.columns) > 1 && isProse
}

func (r *csvReader) cell(c *Cluster, i int, cell string) {
	switch column := r.columns[i]; column {
	case "": // the row numbers that data frames write first
	case "name":
		c.ID.Name = cell
	case "provider":
		c.ID.Provider = cell
	case "state":
		c.State, c.StateSource = r.state(r.pos(i), cell)
	case "weight":
		c.Weight = r.count(r.pos(i), "the weight", cell)
	default:
		c.Labels = append(c.Labels, Label{column, cell})
		// It is a label as well, since selectors may be using such a column.
		if strings.EqualFold(column, "kubeVersion") && kubeVersion.MatchString(cell) {
			c.KubeVersion = cell
		}
		r.capacityCell(c, i, cell)
	}
}
