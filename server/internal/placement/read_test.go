package placement

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

const (
	cleanCSV = "provider,name,weight,version,city\naws,a,2,1.10,Zürich\naws,b,,007,\n"
	fromCSV  = "aws/a ready weight=2 city=\"Zürich\" version=\"1.10\"\naws/b ready weight=1 version=\"007\"\n"
)

func utf16LE(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = binary.LittleEndian.AppendUint16(out, unit)
	}
	return string(out)
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	for name, content := range map[string]string{
		"clean":              cleanCSV,
		"mark and CRLF":      "\ufeff" + swap("\n", "\r\n"),
		"CR alone":           swap("\n", "\r"),
		"semicolons":         swap(",", ";"),
		"bars":               swap(",", " | "),
		"UTF-16 with tabs":   utf16LE(swap(",", "\t")),
		"separator hint":     "sep=;\n" + swap(",", ";"),
		"title":              "Fleet: 19\" racks,,,,\n,,,,\n# provider, name and labels\n" + cleanCSV,
		"letter case":        swap("provider,name,weight", "Provider,NAME,Weight"),
		"blank rows":         swap("\n", "\n\n,,,,\n"),
		"padding":            swap(",", "\u00a0, "),
		"empty columns":      swap("\n", ",,\n"),
		"all quoted":         `"` + strings.TrimSuffix(swap(",", `","`, "\n", "\"\n\""), `"`),
		"text formula":       swap("007", `"=""007"""`),
		"decimal weight":     swap(",2,", ",2.0,"),
		"exponent weight":    swap(",2,", ",2E+00,"),
		"row numbers":        swap("provider", ",provider", "aws,a", "0,aws,a", "aws,b", "1,aws,b"),
		"header again":       swap("aws,b", "provider,name,weight,version,city\naws,b"),
		"no final line feed": strings.TrimSuffix(cleanCSV, "\n"),
	} {
		for _, file := range []string{"fleet.CSV", "-"} {
			clusters, warnings, err := ReadClusters(file, []byte(content), "", limits.Default())
			require.NoError(t, err, "%s in %s", name, file)
			assert.Equal(t, fromCSV, describeClusters(clusters), "%s in %s", name, file)
			assert.Empty(t, warnings, "%s in %s", name, file)
		}
	}
}

func TestAnEmcoctlFileIsKnownInAnyEncoding(t *testing.T) {
	const repeatsAKey = "version: emco/v2\nversion: emco/v2\nresourceContext: {anchor: cluster-providers/p/clusters}\nmetadata: {name: a}\n"
	clusters, _, err := ReadClusters("f.yaml", []byte(utf16LE(repeatsAKey)), "", limits.Default())
	require.NoError(t, err)
	assert.Equal(t, "p/a ready weight=1\n", describeClusters(clusters))
}

func TestLimitsOfAnInventory(t *testing.T) {
	for content, tighten := range map[string]func(*limits.Limits, int){
		"name\na\nb\n":            func(l *limits.Limits, n int) { l.Clusters = n },
		"[{name: a}, {name: b}]":  func(l *limits.Limits, n int) { l.Clusters = n },
		"name,x\na,1\nb,2\nc,3\n": func(l *limits.Limits, n int) { l.Values = n + 6 },
	} {
		for allowed, want := range map[int]problem.Class{1: problem.Exhausted, 2: 0} {
			lim := limits.Default()
			tighten(&lim, allowed)
			format := map[bool]string{true: "csv"}[strings.HasPrefix(content, "name")]
			_, _, err := ReadClusters("", []byte(content), format, lim)
			assert.Equal(t, want, problem.ClassOf(err), "%q with room for %d: %v", content, allowed, err)
		}
	}
}

func FuzzReadClusters(f *testing.F) {
	for _, seed := range []string{cleanCSV, "- {name: a, labels: [x]}", `{"apiVersion": "v1", "kind": "List", "items": []}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		clusters, _, err := ReadClusters("", data, "", limits.Default())
		if err != nil {
			require.NotZero(t, problem.ClassOf(err), "an error with no class: %v", err)
		}
		for _, c := range clusters {
			require.NoError(t, c.Validate())
		}
		require.Equal(t, len(clusters), NewInventory(clusters...).Len())
	})
}

func FuzzReadIntent(f *testing.F) {
	f.Add([]byte("allOf: [{cluster: c1}, {anyOf: [{selector: 'gpu,rack>1'}], pick: 2}]\nnoneOf: [{clusterLabel: tier}]"))
	f.Add([]byte(`{"spec": {"intent": {"anyOf": [{"selector": {"matchLabels": {"tier": 1}}}], "spreadBy": "rack"}}}`))
	inv := NewInventory(newWorld(1, 5).clusters(10)...)
	f.Fuzz(func(t *testing.T, data []byte) {
		intent, _, err := ReadIntent("", data, "", limits.Default())
		if err != nil {
			return
		}
		r, err := Resolve(inv, intent, Options{})
		if err != nil {
			return
		}
		for v := range r.Explain() {
			require.Equal(t, r.Has(v.Cluster), v.Outcome.Selected(), "%s %s", v.Cluster, v.Reason)
		}
	})
}
