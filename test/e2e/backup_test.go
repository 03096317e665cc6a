//go:build unix

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/test/internal/berthproc"
)

func TestBackupUnderWritesMovesFromBoltToEtcd(t *testing.T) {
	t.Parallel()
	dir, source, w := t.TempDir(), berthproc.Start(t), &writers{t: t}
	overGRPC(t, source).setUpShop()
	w.writeOnce(source.Client(-1))
	stop := w.start(source)
	w.awaitCount(200)
	var backup berthv1.BackupResponse
	require.NoError(t, protojson.Unmarshal([]byte(berthproc.Run(t, dir, "backup", "berth.bak", "--server", source.GRPC, "-o", "json")), &backup))
	w.awaitCount(w.count.Load() + 20)
	stop()
	source.Stop()

	url := etcdURL(etcdtest.Start(t))
	target, other := berthproc.Start(t, "--storage", url), berthproc.Start(t, "--storage", url)
	berthproc.Run(t, dir, "restore", "berth.bak", "--server", target.GRPC)
	target.Kill()
	target.Start()
	for _, replica := range []*berthproc.Server{target, other} {
		overGRPC(t, replica).checkShop()
		w.check(replica.Client(-1), backup.GetRevision())
	}
}
