package sandbox

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/berth-io/berth/server/internal/problem"
)

func execute(text string, functions template.FuncMap) (string, error) {
	c := &chart.Chart{Metadata: &chart.Metadata{Name: "c"}, Templates: []*common.File{{Name: "templates/t", Data: []byte(text)}}}
	values := common.Values{"Capabilities": common.DefaultCapabilities, "Values": common.Values{
		"list": []any{"a", "b"}, "map": object{"k": 1.0, "l": nil}, "text": "{{ .Values.map.k }}", "loop": "{{ tpl .Values.loop . }}",
	}}
	out, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), c, values)
	return out["c/templates/t"], err
}

func executeChecked(text string, earlier *Report) (out string, report *Report, err error) {
	if text, err = Instrument("t", text); err != nil {
		return "", nil, err
	}
	report, err = Run(earlier, func(functions template.FuncMap) (err error) {
		out, err = execute(text, functions)
		return err
	})
	return out, report, err
}

// Helm with no checks is the reference.
func TestChecksChangeNoOutput(t *testing.T) {
	for _, text := range []string{
		"",
		" \n {{- 1 -}} \n x",
		"a { {{- 1 }}} }}",
		"{{ range .Values.list -}}\n  {{- /* }} */ -}}\n  {{ . }} {{ else }}none{{ end }}",
		"{{ range $i, $e := .Values.list }}}{{ $i }}{{ if eq $e \"a\" }}{{ continue }}{{ end }}{{ $e }}{{ end }}",
		"{{ range .Values.none }}{{ else }}none{{ end }}{{ range 3 }}{{ end }}{{ range $k, $v := .Values.map }}{{ $k }}={{ $v }}{{ end }}",
		"{{ $x := 1 }}{{ range until 3 }}{{ $x = add $x . }}{{ end }}{{ $x }}",
		"{{ \"}}\" }}{{ `\n}}\"` }}{{ '\"' }}{{ -1 }}{{ 1e3 }}{{ 0x10\n-}} ",
		"{{ .Values.none }}|{{ .Values.map.l }}|{{ .Values.map }}|{{ toYaml .Values.none }}|{{ .Values.none | toJson }}|{{ toYaml nil }}",
		"{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has \"apps/v1\" }} {{ .Values.YAML | len }}",
		"{{ define \"a\" -}}\n {{ . }}{{ end }}{{ define \"a\" }} {{ end }}{{ template \"a\" 1 }}{{ template \"a\" }}{{ include \"a\" 2 | upper }}",
		"{{ block \"b\" .Values.list -}} {{ first . }} {{- end }}",
		"{{ tpl .Values.text . }} {{ . | tpl \"{{ define \\\"x\\\" }}y{{ end }}{{ include \\\"x\\\" . }}\" }}",
		"{{ if and .Values.none .Values.none.x }}a{{ else if eq .Values.none nil }}b{{ else }}c{{ end }}",
		"{{ with .Values.none }}a{{ else with .Values.map }}{{ (dict \"m\" .).m.k }}{{ end }}",
		"{{ (fromYaml \"a: &x 1\\nb: *x\").b }} {{ \"[1]\" | fromJsonArray }} {{ printf \"%03d %[1]d %s\" 7 \"x\" }}",
		"{{ $d := dict \"a\" (dict \"b\" 1) }}{{ merge $d $d (dict \"c\" 2) | toJson }}",
		"{{ $_ := set . \"root\" . }}{{ $l := append (list .) . }}{{ hasKey (default . (first $l)) \"root\" }}",
		"{{ regexReplaceAll \"(a+)\" \"baab\" \"<$1>\" }} {{ regexMatch \"(\" \"\" }} {{ seq 3 }} {{ \"a\\nb\" | nindent 2 }}",
		"{{ lookup \"v1\" \"Secret\" \"a\" \"b\" }} {{ getHostByName \"localhost\" }}",
	} {
		want, err := execute(text, nil)
		require.NoError(t, err, text)
		got, report, err := executeChecked(text, nil)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
		assert.False(t, report.Random, text)
		instrumented, _ := Instrument("t", text)
		assert.Equal(t, strings.Count(text, "\n"), strings.Count(instrumented, "\n"), "everything must stay on its line: %s", text)
	}
}

func TestTemplatesThatDoNotEndAreStopped(t *testing.T) {
	const (
		work, deep, large, cycle = "too much work", "nests too deeply", "more than 32 MiB", "holds itself"

		withCycle = `{{ $d := dict }}{{ $_ := set $d "d" $d }}`
		withVast  = `{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}`
		withLarge = `{{ $s := repeat 1000000 "x" }}`
	)
	before := runtime.NumGoroutine()
	for name, c := range map[string]struct{ text, want string }{
		"an empty loop":        {`{{ range 1000000000000 }}{{ end }}`, work},
		"nested loops":         {`{{ range until 9999 }}{{ range until 9999 }}x{{ end }}{{ end }}`, work},
		"a loop within tpl":    {`{{ tpl "{{ range 1000000000000 }}{{ end }}" . }}`, work},
		"printing in a loop":   {withLarge + `{{ range 100000 }}{{ $s }}{{ end }}`, work},
		"include":              {`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, deep},
		"template":             {`{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}`, deep},
		"tpl":                  {`{{ tpl .Values.loop . }}`, deep},
		"a tree of calls":      {`{{ define "a" }}{{ if . }}{{ template "a" (sub . 1) }}{{ template "a" (sub . 1) }}{{ end }}{{ end }}{{ template "a" 60 }}`, work},
		"until":                {`{{ until 10000000000 }}`, large},
		"a counter that wraps": {`{{ untilStep 0 9223372036854775807 4611686018427387904 }}`, large},
		"seq":                  {`{{ seq 10000000000 }}`, large},
		"repeat":               {`{{ repeat 10000000000 "x" }}`, large},
		"indent":               {`{{ indent 10000000000 "x" }}`, large},
		"a random string":      {`{{ randAlpha 1000000000 }}`, large},
		"a doubled string":     {`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`, large},
		"a doubled list":       {`{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}`, large},
		"escaping again":       {`{{ $s := "\\" }}{{ range 99 }}{{ $s = toJson $s }}{{ end }}`, large},
		"replace":              {withLarge + `{{ replace "x" $s $s }}`, large},
		"a regexp's replace":   {withLarge + `{{ regexReplaceAll "x" $s $s }}`, large},
		"join":                 {withLarge + `{{ join $s (until 9999) }}`, large},
		"printf's width":       {`{{ printf "%999999d" (until 9999) }}`, large},
		"a vast list printed":  {withVast + `{{ $l }}`, large},
		"a vast list as YAML":  {withVast + `{{ $l | toYaml }}`, large},
		"vast values as YAML":  {withVast + `{{ $_ := set .Values "l" $l }}{{ .Values.YAML }}`, large},
		"aliases":              {withLarge + `{{ fromYaml (printf "a: &a %s\nb: [%s]" $s (repeat 999 "*a,")) }}`, large},
		"a cycle printed":      {withCycle + `{{ $d }}`, cycle},
		"a cycle copied":       {withCycle + `{{ deepCopy $d }}`, cycle},
		"a cycle as TOML":      {withCycle + `{{ toToml $d }}`, cycle},
		"a cycle compared":     {withCycle + `{{ eq $d $d }}`, cycle},
		"a cycle as a key":     {withCycle + `{{ $_ := dict $d 1 }}`, cycle},
		"a cycle by merging":   {`{{ $d := dict }}{{ $_ := set $d "d" (list $d) }}{{ merge $d $d }}`, cycle},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := executeChecked(c.text, nil)
			require.ErrorContains(t, err, c.want)
			assert.Equal(t, problem.Exhausted, problem.ClassOf(err))
			assert.Equal(t, problem.Pos{File: "t", Line: 1}, problem.Of(err)[0].Pos)
		})
	}
	// This counts the goroutine on which Eventually tests its condition.
	assert.Eventually(t, func() bool { return runtime.NumGoroutine() <= before+1 }, time.Minute, time.Millisecond)
}

func TestAMergeDoesNotFollowACycleThatItMade(t *testing.T) {
	out, _, err := executeChecked(`{{ $d := dict }}{{ $s := dict "d" $d }}{{ merge $d $s $s $s | toJson }}`, nil)
	require.NoError(t, err)
	assert.JSONEq(t, `{"d": {}}`, out)
}

func TestTemplatesSeeNoEnvironment(t *testing.T) {
	for _, text := range []string{`{{ env "PATH" }}`, `{{ expandenv "$PATH" }}`, `{{ tpl "{{ env \"PATH\" }}" . }}`} {
		_, _, err := executeChecked(text, nil)
		assert.ErrorContains(t, err, "not defined", text)
	}
}

func TestASecondRunDiffersWhereverChanceOrTheClockShows(t *testing.T) {
	for _, text := range []string{`{{ randInt 0 2 }}`, `{{ randNumeric 1 }}`, `{{ now | date "2006" }}`, `{{ now | date "Jan" }}`, `{{ uuidv4 }}`} {
		for range 20 {
			first, report, err := executeChecked(text, nil)
			require.NoError(t, err)
			require.True(t, report.Random, text)
			second, _, err := executeChecked(text, report)
			require.NoError(t, err)
			require.NotEqual(t, first, second, text)
		}
	}
}

func TestKeysAndValuesAreInOrder(t *testing.T) {
	out, _, err := executeChecked(`{{ $d := dict "d" 4 "b" 2 "a" 1 "c" 3 "e" 5 }}{{ keys $d }} {{ values $d }}`, nil)
	require.NoError(t, err)
	assert.Equal(t, "[a b c d e] [1 2 3 4 5]", out)
}
