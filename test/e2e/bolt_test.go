//go:build unix

package e2e_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/berth-io/berth/test/internal/berthproc"
)

func TestKillsLoseNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	const kills = 100
	random := rand.New(rand.NewPCG(1, 2))
	within := func(d time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(d)))) }
	server, w := berthproc.New(t), &writers{t: t}
	startUp := 20 * time.Millisecond
	for kill := range kills {
		if kill%5 == 0 {
			// A further kill, while the file is being created or loaded.
			server.Launch()
			within(startUp)
			server.Kill()
		}
		began := time.Now()
		server.Start()
		startUp = time.Since(began)
		stop := w.start(server)
		if within(30 * time.Millisecond); kill%5 == 0 {
			within(400 * time.Millisecond) // long enough, at times, for a checkpoint to begin
		}
		server.Kill()
		stop()
		require.False(t, t.Failed(), "after %d kills", kill)
	}
	server.Start()
	api := server.Client(-1)
	w.writeOnce(api)
	w.check(api, latest)
	t.Logf("%d acknowledged writes survived %d kills", w.count.Load(), kills)
}

// A limit on the size of files stands in for a full disk, which only root could arrange.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	server, w := berthproc.New(t), &writers{t: t}
	server.Launcher = []string{"/bin/sh", "-c", `ulimit -f 2048 && exec "$@"`, "sh"}
	server.Start()
	api := server.Client(-1)
	w.writeOnce(api)
	var err error
	for err == nil && w.count.Load() < 10_000 {
		err = w.write(t.Context(), api, 0)
	}
	refused(t, err, codes.Unavailable, "STORAGE_FULL", "nothing was written", "storage is full", "berth.db")
	w.check(api, latest)

	server.Kill()
	server.Launcher = nil
	server.Start()
	api = server.Client(-1)
	w.check(api, latest)
	w.writeOnce(api)
	w.check(api, latest)
}

func TestSecondServerOnOneFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shared.db")
	first := overGRPC(t, berthproc.Start(t, "--storage", "bolt:"+path))
	contains(t, berthproc.New(t, "--storage", "bolt:"+path).Refusal(), path, "in use by another process")
	first.setUpShop()
	first.checkShop()
}

func TestDamagedFile(t *testing.T) {
	t.Parallel()
	server := berthproc.Start(t)
	overGRPC(t, server).setUpShop()
	server.Stop()
	sound, err := os.ReadFile(filepath.Join(server.Dir, "berth.db"))
	require.NoError(t, err)
	page := os.Getpagesize()

	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"empty":                 {nil, "the file is empty"},
		"cut short":             {sound[:3*page], "restore it from a backup"},
		"zeroed pages":          {append(sound[:2*page:2*page], make([]byte, len(sound)-2*page)...), "restore it from a backup"},
		"one letter changed":    {bytes.ReplaceAll(sound, []byte("eu-1"), []byte("eu-2")), "restore it from a backup"},
		"not a database at all": {bytes.Repeat([]byte("kind: Cluster\n"), page), "not a Berth database"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "damaged.db")
			require.NoError(t, os.WriteFile(path, c.content, 0o600))
			contains(t, berthproc.New(t, "--storage", "bolt:"+path).Refusal(), path, c.want)
			after, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(c.content), string(after))
		})
	}
}
