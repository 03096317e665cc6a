package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/bolt"
)

func resourceOperations(tb testing.TB, count int) []operation {
	s, req := start(tb, server.Config{}), &berthv1.ApplyRequest{}
	for i := range count / 4 {
		name := fmt.Sprint("resource-", i)
		files := []*berthv1.ConfigFile{{Name: "app.json", Base: textFile("app.json", baseJSON(0))}}
		documents := map[string]*berthv1.File{"app.json": textFile("", `{"version": 2}`)}
		req.Resources = append(req.Resources,
			&berthv1.Resource{Kind: &berthv1.Resource_Cluster{Cluster: cluster(i, 0)}},
			&berthv1.Resource{Kind: &berthv1.Resource_Intent{Intent: &berthv1.Intent{
				Name: name, File: textFile("intent.yaml", intent("allOf", []string{"site=" + cluster(i, 0).GetLabels()["site"]})),
			}}},
			&berthv1.Resource{Kind: &berthv1.Resource_Overrides{Overrides: &berthv1.Overrides{Name: name, Documents: documents}}},
			&berthv1.Resource{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{Name: name, Files: files, Overrides: []string{name}}}})
	}
	require.NoError(tb, together(callers, count, func(i int) error { return s.putCluster(cluster(i, 0), "") }))
	return []operation{
		{"apply", onNewServer(func(s *berth) error {
			resp, err := s.Apply(ctx, req)
			return expect(len(resp.GetResults()), count, err)
		})},
		{"list their events", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListEvents, &berthv1.ListEventsRequest{})
			return expect(len(resp.GetEvents()), count, err)
		})},
	}
}

func storedOperations(tb testing.TB, count int) []operation {
	site, f, path := stacksOf(count), fleet(count), boltPath(tb)
	// Compiling may go on after a start or a restore, so these end with its first answers.
	answer := func(s *berth) error { return errors.Join(s.lookUp(site, 1), s.findCluster(cluster(0, 0))) }
	backUp := func(s *berth) ([]*berthv1.BackupResponse, error) {
		return receiveAll(s.Backup(ctx, &berthv1.BackupRequest{}))
	}

	s := startWithStacks(tb, server.Config{}, site)
	require.NoError(tb, s.importFleet(f, f.csv()))
	backup, err := backUp(s)
	require.NoError(tb, err)
	require.NoError(tb, onBolt(path, func(s *berth) error { return s.restore(backup) }))
	return []operation{
		{"start on bolt", work{before: collect, do: func(int) error { return onBolt(path, answer) }}},
		{"back up", each(func(int) error { return failure(backUp(s)) })},
		{"restore", onNewServer(func(s *berth) error { return errors.Join(s.restore(backup), answer(s)) })},
	}
}

// onBolt starts a server on a file, uses it and stops it.
func onBolt(path string, use func(*berth) error) error {
	store, err := bolt.Open(path)
	if err != nil {
		return err
	}
	s, err := launch(server.Config{Store: store})
	if err != nil {
		return errors.Join(err, store.Close())
	}
	return errors.Join(use(s), s.stop(), store.Close())
}

func (s *berth) restore(backup []*berthv1.BackupResponse) error {
	stream, err := s.Restore(ctx)
	if err != nil {
		return err
	}
	for _, part := range backup {
		if stream.Send(&berthv1.RestoreRequest{Data: part.GetData()}) != nil {
			break // The status says why.
		}
	}
	return failure(stream.CloseAndRecv())
}
