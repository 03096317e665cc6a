package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
)

const serviceSection = `  "service_%d": {
    "image": "registry.example/team/service-%[1]d:1.%d.0",
    "enabled": %t,
    "replicas": %d,
    "listen": {"host": "0.0.0.0", "port": %d},
    "limits": {"cpu": %d.5, "memory_bytes": %d, "open_files": 4096},
    "logging": {"level": "info", "format": "json", "sinks": ["stderr", "file"]},
    "upstreams": [
      {"name": "primary", "address": "db-%[1]d.internal:5432", "timeout_ms": 250},
      {"name": "replica", "address": "db-%[1]d-ro.internal:5432", "timeout_ms": 500}
    ]
  }`

// baseJSON returns a document of at least so many bytes. As in a file that people keep, its
// keys are not sorted.
func baseJSON(bytes int) string {
	var out strings.Builder
	out.WriteString("{\n")
	for i := 0; out.Len() < bytes; i++ {
		fmt.Fprintf(&out, serviceSection+",\n", i, i%40, i%3 > 0, 1+i%7, 8000+i, i%4, (1+i%16)<<26)
	}
	return out.String() + `  "version": 1` + "\n}\n"
}

// overridesJSON returns three documents that replace values and lists and add keys, each
// in every tenth section of a base.
func overridesJSON(baseBytes int) []string {
	var documents []string
	for first, change := range []string{
		`{"replicas": 9, "limits": {"cpu": 8.25}}`,
		`{"logging": {"level": "debug", "sinks": ["syslog"]}}`,
		`{"tracing": {"endpoint": "collector.internal:4317", "ratio": 0.01}}`,
	} {
		var out strings.Builder
		for i := first % 2; i < baseBytes/len(serviceSection); i += 10 {
			fmt.Fprintf(&out, "  \"service_%d\": %s,\n", i, change)
		}
		documents = append(documents, fmt.Sprintf("{\n%s  \"version\": %d\n}\n", &out, first+2))
	}
	return documents
}

func renderRow(tb testing.TB, z size) (berth, baseline work) {
	base, overrides := baseJSON(z.of(100_000)), overridesJSON(z.of(100_000))
	documents := [][]byte{[]byte(base)}
	for _, override := range overrides {
		documents = append(documents, []byte(override))
	}
	merged, err := mergeAsMaps(documents)
	require.NoError(tb, err)
	want := string(merged)
	return work{do: func(int) error {
			got, err := renderUncached(base, overrides)
			return expect(got, want, err)
		}},
		work{do: func(int) error { return failure(mergeAsMaps(documents)) }}
}

func renderUncached(base string, documents []string) (string, error) {
	set, err := render.NewSet("", []render.FileSpec{{Name: "app.json", Base: render.Source{Data: base}}}, limits.Default())
	if err != nil {
		return "", err
	}
	var overrides []*render.Overrides
	for _, document := range documents {
		overrides = append(overrides, render.NewPlainOverride(render.Source{Name: "override.json", Data: document}, limits.Default()))
	}
	merged, err := render.Merge(nil, set, overrides)
	if err != nil {
		return "", err
	}
	files, err := merged.Render(nil)
	if err != nil {
		return "", err
	}
	return files[0].Content, nil
}

// mergeAsMaps is the baseline for rendering.
func mergeAsMaps(documents [][]byte) ([]byte, error) {
	var merged map[string]any
	for _, document := range documents {
		var layer map[string]any
		if err := json.Unmarshal(document, &layer); err != nil {
			return nil, err
		}
		merged = mergeMaps(merged, layer)
	}
	return json.Marshal(merged)
}

func mergeMaps(base, override map[string]any) map[string]any {
	if base == nil {
		return override
	}
	for key, value := range override {
		if inner, ok := value.(map[string]any); ok {
			old, _ := base[key].(map[string]any)
			value = mergeMaps(old, inner)
		}
		base[key] = value
	}
	return base
}
