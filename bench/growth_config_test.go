package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
)

func configOperations(tb testing.TB, bytes int) []operation {
	s, base := start(tb, server.Config{}), textFile("app.json", baseJSON(bytes))
	var overrides []*berthv1.File
	for _, document := range overridesJSON(bytes) {
		overrides = append(overrides, textFile("override.json", document))
	}
	var operations []operation
	for _, format := range []string{"json", "yaml", "toml", "yson"} {
		name := "app." + format
		converted, err := s.RenderConfig(ctx, &berthv1.RenderConfigRequest{Files: []*berthv1.ConfigFile{{Name: name, Base: base}}})
		require.NoError(tb, err)
		files := []*berthv1.ConfigFile{{Name: name, Base: textFile(name, converted.GetFiles()[0].GetText())}}
		operations = append(operations, operation{"render " + format, each(func(int) error {
			return failure(s.RenderConfig(ctx, &berthv1.RenderConfigRequest{Files: files, Overrides: overrides}))
		})})
	}

	files := []*berthv1.ConfigFile{{Name: "app.json", Base: base}}
	change := s.overrideChanger("app.json")
	sync := func(int) error {
		resp, err := s.SyncConfigSet(ctx, &berthv1.SyncConfigSetRequest{Name: "app"})
		return expect(resp.GetPublished(), true, err)
	}
	require.NoError(tb, change(0))
	require.NoError(tb, failure(s.PutConfigSet(ctx, &berthv1.PutConfigSetRequest{Name: "app", Files: files, Overrides: []string{"tuning"}})))
	require.NoError(tb, sync(0))
	return append(operations,
		operation{"explain", each(func(int) error {
			req := &berthv1.ExplainConfigRequest{Files: files, Overrides: overrides}
			return failure(receiveAll(s.StreamExplainConfig(ctx, &berthv1.StreamExplainConfigRequest{Request: req})))
		})},
		operation{"status", work{before: change, do: func(int) error {
			resp, err := s.GetConfigStatus(ctx, &berthv1.GetConfigStatusRequest{Name: "app"})
			return expect(len(resp.GetChanges()), 1, err)
		}}},
		operation{"sync", work{before: change, do: sync}},
		operation{"get what is published", each(func(int) error {
			return failure(s.GetPublished(ctx, &berthv1.GetPublishedRequest{Name: "app"}))
		})},
	)
}

// overrideChanger returns a step that gives a file's override a value that it has not had.
func (s *berth) overrideChanger(file string) func(int) error {
	version := 1
	return func(int) error {
		version++
		document := textFile("", fmt.Sprintf(`{"version": %d}`, version))
		return failure(s.PutOverrides(ctx, &berthv1.PutOverridesRequest{Name: "tuning", Documents: map[string]*berthv1.File{file: document}}))
	}
}
