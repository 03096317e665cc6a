package render

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
	"github.com/berth-io/berth/server/internal/value/text"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// ReadManifest returns an override set for each ConfigMap in a Kubernetes manifest. For
// any other document it returns none, and a warning if that looks like a misspelt manifest.
func ReadManifest(source Source, lim limits.Limits) ([]OverridesSpec, problem.List, error) {
	f, named := readableFormat(source.Name)
	if named && f != format.YAML && f != format.JSON || !mentionsManifest(source) {
		return nil, nil, nil
	}
	documents, _, err := yaml.ReadAny(source.Name, source.Data, yaml.Options{Limits: lim})
	if err != nil && named {
		return nil, nil, err
	}
	configMaps := findConfigMaps(documents)
	if len(configMaps) == 0 {
		return nil, nearManifests(documents), nil
	}
	specs := make([]OverridesSpec, len(configMaps))
	for i, configMap := range configMaps {
		specs[i].Name = cmp.Or(configMap.Get("metadata").Get("name").Text(), source.Name)
		origin := source.Name
		if len(configMaps) > 1 {
			origin += "/" + specs[i].Name
		}
		if specs[i].Documents, err = readConfigMap(configMap, origin); err != nil {
			return nil, nil, err
		}
	}
	return specs, nil, nil
}

// mentionsManifest spares most plain overrides a second parse.
func mentionsManifest(source Source) bool {
	decoded, err := text.Decode(source.Name, source.Data)
	return err == nil && (strings.Contains(decoded, "apiVersion") || strings.Contains(decoded, "ConfigMap"))
}

func nearManifests(documents []*value.Value) problem.List {
	var warnings problem.List
	for _, document := range documents {
		if document.Get("data").Len()+document.Get("binaryData").Len() > 0 &&
			(document.Get("apiVersion") != nil || document.Get("kind").Text() == "ConfigMap") {
			warnings.Add(document.Pos(), "this applies as it is, not by its keys: a manifest has exactly "+
				"apiVersion: v1 and kind: ConfigMap (--plain silences this)")
		}
	}
	return warnings
}

// findConfigMaps also looks into a List, which is what `kubectl get` prints for several.
func findConfigMaps(documents []*value.Value) []*value.Value {
	var found []*value.Value
	for _, document := range documents {
		if document.Get("apiVersion").Text() != "v1" {
			continue
		}
		switch document.Get("kind").Text() {
		case "ConfigMap":
			found = append(found, document)
		case "List":
			found = append(found, findConfigMaps(document.Get("items").Items())...)
		case "ConfigMapList":
			found = slices.Concat(found, document.Get("items").Items())
		}
	}
	return found
}

func readConfigMap(configMap *value.Value, origin string) (map[string]Source, error) {
	documents := map[string]Source{}
	for _, section := range []string{"data", "binaryData"} {
		entries := configMap.Get(section)
		if !entries.IsNull() && entries.Kind() != value.Map {
			return nil, badOverride(entries.Pos(), "a ConfigMap's %s must be a map, and this is %s", section, entries.Kind())
		}
		for _, e := range entries.Entries() {
			if _, repeated := documents[e.Key]; repeated {
				return nil, badOverride(e.Pos(), "the key %q is in both data and binaryData", e.Key)
			}
			data, err := configMapData(e, section == "binaryData")
			if err != nil {
				return nil, err
			}
			documents[e.Key] = Source{Name: documentName(origin, e.Key), Data: data}
		}
	}
	return documents, nil
}

func configMapData(e value.Entry, encoded bool) (string, error) {
	switch {
	case e.Value.IsNull():
		return "", nil
	case !e.Value.IsScalar():
		return "", problem.NewAt(problem.Invalid, ReasonBadOverride, e.Value.Pos(),
			`a ConfigMap holds text, and %q is %s; put "|" after the key and the text on the lines below`, e.Key, e.Value.Kind())
	case !encoded:
		return e.Value.Text(), nil
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(e.Value.Text()), ""))
	if err != nil {
		return "", badOverride(e.Value.Pos(), "the binaryData of %q is not base64", e.Key)
	}
	return string(data), nil
}
