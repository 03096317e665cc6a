package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/server/upload"
	"github.com/berth-io/berth/storage/bolt"
)

// The test binary is also the server, so that the test has a process to kill.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "serve" {
		fmt.Fprintln(os.Stderr, serve(os.Args[2], os.Args[3]))
		os.Exit(1)
	}
	m.Run()
}

func serve(file, address string) error {
	store, err := bolt.Open(file)
	if err != nil {
		return err
	}
	config := server.Config{Store: store, GRPCAddr: address, HTTPAddr: "127.0.0.1:0", EventRetention: 2}
	srv, err := server.New(context.Background(), config)
	if err != nil {
		return err
	}
	bound, err := srv.Listen()
	if err != nil {
		return err
	}
	fmt.Println(bound.GRPC)
	ctx, orphaned := context.WithCancel(context.Background())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); orphaned() }()
	return srv.Serve(ctx)
}

type serverProcess struct {
	*client.Client
	t       *testing.T
	address string
	kill    func()
}

func startServer(t *testing.T, file, address string) *serverProcess {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "serve", file, address)
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	s := &serverProcess{t: t, kill: func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }}
	t.Cleanup(s.kill)
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	s.address = strings.TrimSpace(line)
	s.Client, err = client.New(client.Config{Address: s.address})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// commit applies the shop, then these resources, and commits the plan.
func (s *serverProcess) commit(changes string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "changes.yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(changes), 0o600))
	for _, path := range []string{"../shop", file} {
		resources, _, err := upload.Resources(path)
		require.NoError(s.t, err)
		_, err = s.Apply(s.t.Context(), &berthv1.ApplyRequest{Resources: resources})
		require.NoError(s.t, err)
	}
	plan, err := s.PlanApp(s.t.Context(), &berthv1.PlanAppRequest{Name: "shop"})
	require.NoError(s.t, err)
	_, err = s.CommitApp(s.t.Context(), &berthv1.CommitAppRequest{Name: "shop", PlanId: plan.GetPlanId()})
	require.NoError(s.t, err)
}

func awaitFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	want[marker] = ""
	got := map[string]string{}
	for deadline := time.Now().Add(time.Minute); !maps.Equal(got, want); time.Sleep(10 * time.Millisecond) {
		require.Less(t, time.Now(), deadline, "the folder holds %q, want %q", got, want)
		clear(got)
		// A file may go while it is read; the next round sees that.
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				content, _ := fs.ReadFile(os.DirFS(dir), name)
				got[name] = string(content)
			}
			return err
		})
	}
}

func TestTheAgentEndsWithTheCommittedFilesThroughRestarts(t *testing.T) {
	const (
		europe   = "kind: Overrides\nname: europe\ndocuments: {web.yaml: {text: 'currency: %s'}}\n"
		core     = "kind: Intent\nname: core\nallOf: [{provider: aws, cluster: dublin}]\n"
		draining = "kind: Cluster\nprovider: aws\nname: dublin\nstate: draining\n"
		web      = "cache:\n  cdn: eu.cdn.shop.example\n  seconds: 300\ncurrency: %s\nport: 8080\nsite: dublin\n"
	)
	storefront := func(currency string) map[string]string {
		return map[string]string{"shop/web_host/instances": "0-0\n", "shop/web_host/config/web/web.yaml": fmt.Sprintf(web, currency)}
	}
	file, dir := filepath.Join(t.TempDir(), "berth.db"), t.TempDir()
	s := startServer(t, file, "127.0.0.1:0")
	address := s.address
	s.commit(fmt.Sprintf(europe, "EUR"))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- run(ctx, client.Config{Address: address}, "aws/dublin", dir) }()
	defer func() { stop(); t.Log(<-stopped) }()
	awaitFiles(t, dir, storefront("EUR"))

	// The watch resumes.
	s.kill()
	s = startServer(t, file, address)
	s.commit(core)
	want := storefront("EUR")
	want["shop/db_host/instances"], want["shop/api_host/instances"] = "0-0\n", "0-1\n"
	want["shop/api_host/config/api/api.toml"] = "port = 9000\n\n[database]\n  password = \"example-only\"\n  pool = 50\n  port = 5432\n"
	awaitFiles(t, dir, want)

	// So much happens out of its sight, removals included, that it must list again.
	s.kill()
	s = startServer(t, file, "127.0.0.1:0")
	for _, currency := range []string{"GBP", "SEK", "CHF"} {
		s.commit(fmt.Sprintf(europe, currency))
	}
	s.kill()
	s = startServer(t, file, address)
	awaitFiles(t, dir, storefront("CHF"))

	s.commit(draining)
	awaitFiles(t, dir, map[string]string{})
}

func TestTheAgentLeavesOtherPeoplesFoldersAlone(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	_, err := openFolder(dir)
	assert.ErrorContains(t, err, "did not write")
}

func TestNoNameLeavesItsFolder(t *testing.T) {
	for name, want := range map[string]string{"..": "%2E.", "a/../b": "a%2F..%2Fb", marker: "%2Eberth-agent", ".env": ".env"} {
		assert.Equal(t, want, segment(name))
	}
}
