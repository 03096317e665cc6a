package main

import (
	"bufio"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func printed(colored bool, write func(*printer)) string {
	var text strings.Builder
	p := &printer{out: bufio.NewWriter(&text), colored: colored}
	write(p)
	_ = p.out.Flush()
	return text.String()
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	const text = "a\x1b[2J\r\nb\u009b\u202e\x7f é%d"
	const want = `a\x1b[2J\r\nb\u009b\u202e\x7f é%d`
	assert.Equal(t, want+"|\x1b[31m"+want+"\x1b[0m\n", printed(true, func(p *printer) { p.linef("%s|%s", text, p.paint(red, text)) }))

	encoded, _ := json.Marshal(text)
	escaped := escapeJSONControls(encoded)
	var decoded string
	require.NoError(t, json.Unmarshal(escaped, &decoded))
	assert.Equal(t, text, decoded)
	assert.False(t, strings.ContainsFunc(string(escaped), isControl), "got %q", escaped)
}

func TestColumnsLineUpWithColourAndWideLetters(t *testing.T) {
	rows := newTable("NAME", "UNUSED", "STATE", "NOTE")
	rows.add("東京都", "", "ready", "x")
	rows.add("e\u0301", "", "draining", "")
	want := "NAME    STATE     NOTE\n東京都  ready     x\ne\u0301       draining\n"
	assert.Equal(t, want, printed(false, func(p *printer) { p.table(rows) }))
	assert.Contains(t, printed(true, func(p *printer) { p.table(rows) }), "東京都  \x1b[32mready\x1b[0m     x")
}

func TestNamesStayTextInGraphs(t *testing.T) {
	const name = "_a\"]; <b>`x_y`</b> &lt; \\N\n"
	nodes := []*berthv1.Node{{Name: name, Type: "T", InstanceCount: 1, Requirements: []*berthv1.Requirement{{Name: `"|`, Target: name}}}}
	wantMermaid := `flowchart TD
  n0["#95;a#34;#93;#59; #60;b#62;#96;x_y#96;#60;#47;b#62; #38;lt#59; #92;N#92;n<br>T"]
  n0 -.->|"#34;#124;"| n0
`
	assert.Equal(t, wantMermaid, printed(false, func(p *printer) { p.mermaid(nodes) }))
	wantLabel := `n0 [label="_a\"]; <b>` + "`x_y`" + `</b> &amp;lt; \\N\\n\nT"];`
	assert.Contains(t, printed(false, func(p *printer) { p.dot(nodes) }), wantLabel)
}

func TestALongHostChainPrintsInLinearSpace(t *testing.T) {
	nodes := []*berthv1.Node{{Name: "0"}}
	for i := 1; i < 10_000; i++ {
		nodes = append(nodes, &berthv1.Node{Name: strconv.Itoa(i), Host: strconv.Itoa(i - 1)})
	}
	got := printed(false, func(p *printer) { p.tree(nodes) })
	assert.LessOrEqual(t, len(got), 200*len(nodes))
	assert.Contains(t, got, "(depth 9999) 9999")
}
