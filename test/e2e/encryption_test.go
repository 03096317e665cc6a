//go:build unix

package e2e_test

import (
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/test/internal/berthproc"
)

// One secret fits a log entry, and the other is in a file that is compressed and stored in chunks.
const smallSecret, largeSecret = "planted-in-a-small-file", "planted-in-a-large-file"

func plantSecrets(t *testing.T, server *berthproc.Server) {
	t.Helper()
	for name, text := range map[string]string{
		"small": `{"password": "` + smallSecret + `"}`,
		"large": `{"password": "` + largeSecret + `", "a": ` + payload(8, 3) + `, "b": ` + payload(9, 3) + `}`,
	} {
		_, err := server.Client(-1).Apply(t.Context(), &berthv1.ApplyRequest{Resources: []*berthv1.Resource{
			{Kind: &berthv1.Resource_Overrides{Overrides: &berthv1.Overrides{Name: name, Documents: map[string]*berthv1.File{"a.json": textFile("", text)}}}},
		}})
		require.NoError(t, err)
	}
}

// reveals looks for secret in data, and in every zstd frame inside it, since compression
// alone would hide it from a plain search.
func reveals(data []byte, secret string, depth int) bool {
	if bytes.Contains(data, []byte(secret)) {
		return true
	}
	for depth > 0 {
		at := bytes.Index(data, []byte{0x28, 0xb5, 0x2f, 0xfd})
		if at < 0 {
			break
		}
		if frame, err := zstd.NewReader(bytes.NewReader(data[at:]), zstd.WithDecoderConcurrency(1)); err == nil {
			unpacked, _ := io.ReadAll(frame) // It fails at whatever follows the frame.
			frame.Close()
			if reveals(unpacked, secret, depth-1) {
				return true
			}
		}
		data = data[at+1:]
	}
	return false
}

func secretsUnder(t *testing.T, root string) map[string]bool {
	t.Helper()
	found := map[string]bool{smallSecret: false, largeSecret: false}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		for secret := range found {
			found[secret] = found[secret] || reveals(data, secret, 2)
		}
		return err
	}))
	return found
}

func TestAPlantedSecretIsStoredOnlyWithoutEncryption(t *testing.T) {
	for _, backend := range []string{"bolt", "etcd"} {
		for mode, plain := range map[string]bool{"plain": true, "encrypted": false} {
			t.Run(backend+"/"+mode, func(t *testing.T) {
				t.Parallel()
				data, dir := t.TempDir(), t.TempDir()
				flags := []string{"--storage", "bolt:" + filepath.Join(data, "berth.db")}
				if backend == "etcd" {
					flags[1] = etcdURL(etcdtest.StartWith(t, etcdtest.Options{Flags: []string{"--data-dir", data}}))
				}
				if !plain {
					berthproc.Run(t, dir, "keygen", "berth.keys")
					flags = append(flags, "--encryption-keys", filepath.Join(dir, "berth.keys"))
				}
				server := berthproc.Start(t, flags...)
				plantSecrets(t, server)
				berthproc.Run(t, dir, "backup", "berth.bak", "--server", server.GRPC)
				server.Kill()

				want := map[string]bool{smallSecret: plain, largeSecret: plain}
				assert.Equal(t, want, secretsUnder(t, data), "in storage")
				assert.Equal(t, want, secretsUnder(t, filepath.Join(dir, "berth.bak")), "in the backup")
				server.Start()
				berthproc.Run(t, dir, "restore", "berth.bak", "--force", "--server", server.GRPC)
				contains(t, berthproc.Run(t, dir, "get", "overrides", "-o", "json", "large", "--server", server.GRPC), largeSecret)
			})
		}
	}
}

func awaitKey(t *testing.T, server *berthproc.Server, key berthtest.Key) {
	t.Helper()
	berthproc.Await(t, "all is encrypted with "+key.ID, func() bool {
		return strings.Contains(server.Log(), `msg="all stored data is encrypted" key=`+key.ID)
	})
}

func TestKillsDuringEncryptionAndRotationLoseNothing(t *testing.T) {
	t.Parallel()
	dir, w, random := t.TempDir(), &writers{t: t}, rand.New(rand.NewPCG(1, 1))
	database, keysFile := filepath.Join(dir, "berth.db"), filepath.Join(dir, "berth.keys")
	plain := berthproc.Start(t, "--storage", "bolt:"+database)
	plantSecrets(t, plain)
	w.writeOnce(plain.Client(-1))
	plain.Kill()

	keys := []berthtest.Key{berthtest.NewKey(t)}
	berthtest.WriteKeys(t, keysFile, keys...)
	server := berthproc.New(t, "--storage", "bolt:"+database, "--encryption-keys", keysFile)
	for range 10 {
		server.Launch()
		berthproc.Await(t, "the server starts", func() bool { return strings.Contains(server.Log(), "starting") })
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond) // This picks the moment of the kill.
		server.Kill()
	}
	for range 8 {
		keys = append([]berthtest.Key{berthtest.NewKey(t)}, keys...)
		berthtest.WriteKeys(t, keysFile, keys...)
		server.Start()
		stop := w.start(server)
		time.Sleep(time.Duration(150+random.IntN(200)) * time.Millisecond) // A rotation starts after 250 ms.
		server.Kill()
		stop()
	}
	server.Start()
	awaitKey(t, server, keys[0])
	w.writeOnce(server.Client(-1))
	server.Stop()

	before, err := os.ReadFile(database)
	require.NoError(t, err)
	berthtest.WriteKeys(t, keysFile, keys[1:]...)
	contains(t, server.Refusal(), "encrypted with the key "+keys[0].ID, "lacks")
	contains(t, plain.Refusal(), "encrypted with the key "+keys[0].ID, "without --encryption-keys")
	after, err := os.ReadFile(database)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(before, after), "a refusal changed the file")

	berthtest.WriteKeys(t, keysFile, keys[0])
	server.Start()
	w.check(server.Client(-1), latest)
}

func TestReplicasOnEtcdAreEncryptedAndRotateWhileTheyServe(t *testing.T) {
	t.Parallel()
	url, w := etcdURL(etcdtest.Start(t)), &writers{t: t}
	keyless := berthproc.Start(t, "--storage", url)
	w.writeOnce(keyless.Client(-1))

	old, next := berthtest.NewKey(t), berthtest.NewKey(t)
	var replicas [2]*berthproc.Server
	var files [2]string
	for i := range replicas {
		files[i] = filepath.Join(t.TempDir(), "berth.keys")
		berthtest.WriteKeys(t, files[i], old)
		replicas[i] = berthproc.Start(t, "--storage", url, "--encryption-keys", files[i])
	}
	_, err := keyless.Client(-1).PutCluster(t.Context(), &berthv1.PutClusterRequest{Provider: "a", Name: "b"})
	refused(t, err, codes.Unavailable, "ENCRYPTION_KEY_MISSING", old.ID)
	assert.False(t, keyless.Ready())

	stop := w.start(replicas[1])
	berthtest.WriteKeys(t, files[1], next)
	berthproc.Await(t, "a file without the key in use is refused", func() bool {
		return replicas[1].Metrics()[`berth_reload_failing{files="encryption-keys"}`] == 1
	})
	berthtest.WriteKeys(t, files[1], old, next)
	berthproc.Await(t, "the replica holds the next key", func() bool {
		_, held := replicas[1].Metrics()[`berth_encryption_key{key="`+next.ID+`"}`]
		return held
	})
	berthtest.WriteKeys(t, files[0], next, old)
	for _, replica := range replicas {
		awaitKey(t, replica, next)
		assert.InDelta(t, 1, replica.Metrics()[`berth_encryption_key{key="`+next.ID+`"}`], 0)
	}
	w.awaitCount(w.count.Load() + 20)
	stop()

	berthtest.WriteKeys(t, files[0], next)
	replicas[0].Kill()
	replicas[0].Start()
	for _, replica := range replicas {
		w.check(replica.Client(-1), latest)
	}
}
