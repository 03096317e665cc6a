package render

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// largeConfig returns an indented JSON base of about 100 KB, and three overrides for it.
func largeConfig() (base string, overrides []Source) {
	var services []string
	for i, size := 0, 0; size < 100_000; i++ {
		services = append(services, fmt.Sprintf(`
    "service-%d": {
      "image": "registry.example/shop/service-%[1]d:1.%[1]d",
      "replicas": %d,
      "enabled": true,
      "resources": {"cpu": 0.25, "memory": "512Mi"},
      "ports": [8080, 9090],
      "logging": {"level": "info", "path": "/var/log/service-%[1]d.log", "rotate": false}
    }`, i, i%5))
		size += len(services[i])
	}
	for i := range 3 {
		overrides = append(overrides, Source{Name: fmt.Sprint(i, ".json"), Data: fmt.Sprintf(
			`{"region": "r%d", "services": {"service-%d": {"replicas": 9, "logging": {"level": "debug"}}, "extra-%[1]d": {"ports": [1]}}}`, i, 40*i)})
	}
	return `{"region": "none", "services": {` + strings.Join(services, ",") + "\n}}", overrides
}

// renderWithMaps is the baseline: encoding/json into maps, merged and marshalled.
func renderWithMaps(t testing.TB, base string, overrides []Source) []byte {
	var merge func(into, from map[string]any)
	merge = func(into, from map[string]any) {
		for key, v := range from {
			old, wasMap := into[key].(map[string]any)
			if next, isMap := v.(map[string]any); isMap && wasMap {
				merge(old, next)
			} else {
				into[key] = v
			}
		}
	}
	decode := func(text string) (m map[string]any) {
		require.NoError(t, json.Unmarshal([]byte(text), &m))
		return m
	}
	merged := decode(base)
	for _, o := range overrides {
		merge(merged, decode(o.Data))
	}
	out, err := json.Marshal(merged)
	require.NoError(t, err)
	return out
}

func TestLargeConfigEqualsTheBaseline(t *testing.T) {
	base, overrides := largeConfig()
	got := mustRender(t, mustTemplate(t, nil, spec("app.json", base), overrides...), nil)
	assert.Equal(t, string(renderWithMaps(t, base, overrides)), got.Content)
}

func BenchmarkRender(b *testing.B) {
	base, overrides := largeConfig()
	b.Run("baseline", func(b *testing.B) {
		for b.Loop() {
			renderWithMaps(b, base, overrides)
		}
	})
	for _, run := range []struct {
		name  string
		cache *Cache
	}{{"uncached", nil}, {"cached", NewCache(64 << 20)}} {
		b.Run(run.name, func(b *testing.B) {
			for b.Loop() {
				mustRender(b, mustTemplate(b, run.cache, spec("app.json", base), overrides...), nil)
			}
		})
	}
}
