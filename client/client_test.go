package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/memory"
)

var errLost = status.Error(codes.Unavailable, "the connection was lost")

func connect(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// start returns a client of a new server.
func start(t *testing.T, options ...grpc.DialOption) *client.Client {
	t.Helper()
	return connect(t, client.Config{Address: berthtest.Start(t, server.Config{}).Addr.GRPC, DialOptions: options})
}

func putCluster(t *testing.T, c *client.Client, name string) int64 {
	t.Helper()
	response, err := c.PutCluster(t.Context(), &berthv1.PutClusterRequest{Provider: "p", Name: name})
	if err != nil {
		t.Fatal(err)
	}
	return response.GetRevision()
}

// importClusters stores n clusters, named prefix and a number, and returns their names.
func importClusters(t *testing.T, c *client.Client, prefix string, n int) []string {
	t.Helper()
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	request := &berthv1.ImportClustersRequest{Format: "csv", Document: "name\n" + strings.Join(names, "\n")}
	if _, err := c.ImportClusters(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	return names
}

func namesOf[T interface{ GetName() string }](items []T) []string {
	var names []string
	for _, item := range items {
		names = append(names, item.GetName())
	}
	return names
}

func TestAWriteWhoseAnswerIsLostHappensOnce(t *testing.T) {
	calls := 0
	c := start(t, grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, response any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		err := invoke(ctx, method, request, response, conn, options...)
		if calls++; calls <= 2 {
			return errLost
		}
		return err
	}))
	// Done twice, this would fail its own condition.
	request := &berthv1.PutClusterRequest{Provider: "p", Name: "a", IfRevision: new(int64(0))}
	if response, err := c.PutCluster(t.Context(), request); err != nil || response.GetRevision() != 1 || calls != 3 {
		t.Fatalf("got %v, %v after %d calls; want revision 1 after 3", response, err, calls)
	}
	// Sent again by the caller, it is a new write, and a refusal is not retried.
	if _, err := c.PutCluster(t.Context(), request); status.Code(err) != codes.Aborted || calls != 4 {
		t.Errorf("got %v after %d calls; want ABORTED after 4", err, calls)
	}
}

func TestTheCallersRequestIDIsKept(t *testing.T) {
	c := start(t)
	request := &berthv1.PutClusterRequest{Provider: "p", Name: "a", IfRevision: new(int64(0)), RequestId: "mine"}
	for range 2 {
		if response, err := c.PutCluster(t.Context(), request); err != nil || response.GetRevision() != 1 {
			t.Fatalf("got %v, %v; want revision 1", response, err)
		}
	}
}

func TestRetryingEnds(t *testing.T) {
	unreachable := grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return nil, errors.New("no route") })
	for _, patience := range []time.Duration{-1, time.Millisecond} {
		c := connect(t, client.Config{Address: "passthrough:///nowhere", RetryFor: patience, DialOptions: []grpc.DialOption{unreachable}})
		if _, err := c.ListApps(t.Context(), nil); status.Code(err) != codes.Unavailable || client.Reason(err) != "" {
			t.Errorf("with RetryFor %v: got %v, want UNAVAILABLE with no reason", patience, err)
		}
	}
}

func TestFailsOverToTheNextReplica(t *testing.T) {
	first, second := berthtest.Start(t, server.Config{}), berthtest.Start(t, server.Config{})
	c := connect(t, client.Config{Address: first.Addr.GRPC + ", " + second.Addr.GRPC})
	putCluster(t, c, "a")
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	putCluster(t, c, "b")
	if _, err := second.Inventory.GetCluster(t.Context(), &berthv1.GetClusterRequest{Provider: "p", Name: "b"}); err != nil {
		t.Error(err)
	}
}

func TestRetriesPastAReplicaThatHasLostItsStorage(t *testing.T) {
	store := memory.New()
	cutOff, healthy := berthtest.Start(t, server.Config{Store: store}), berthtest.Start(t, server.Config{})
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	c := connect(t, client.Config{Address: cutOff.Addr.GRPC + "," + healthy.Addr.GRPC, RetryFor: 5 * time.Second})
	for want := range int64(4) {
		if got := putCluster(t, c, fmt.Sprint("c", want)); got != want+1 {
			t.Fatalf("got revision %d, want %d", got, want+1)
		}
	}
}

// New opens no connection, so these addresses are only read.
func TestConfigsThatAreRefused(t *testing.T) {
	for _, test := range []struct {
		config client.Config
		want   string
	}{
		{client.Config{Address: "http://berth.invalid:7471"}, "gRPC, not REST"},
		{client.Config{Address: "berth.invalid"}, "want HOST:PORT"},
		{client.Config{Address: "berth.invalid:7470,"}, "want HOST:PORT"},
		{client.Config{Address: "berth.invalid:7470", Token: "t"}, "unencrypted"},
		{client.Config{Address: "localhost:1,berth.invalid:7470", Token: "t"}, "unencrypted"},
		{client.Config{Address: "dns:///berth.invalid:7470", Token: "t"}, "unencrypted"},
	} {
		if _, err := client.New(test.config); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.config.Address, err, test.want)
		}
	}
	connect(t, client.Config{Address: "berth.invalid:7470", Token: "t", Insecure: true})
}

func TestTokenOverTLS(t *testing.T) {
	const token = "token-of-the-reader"
	authority := berthtest.NewAuthority(t)
	own := authority.Issue(t, "server")
	address := berthtest.Start(t, server.Config{
		TLSCertFile: own.CertFile, TLSKeyFile: own.KeyFile,
		CallersFile: berthtest.WriteFile(t, "callers.yaml", "callers: [{name: r, role: reader, token: "+token+"}]"),
	}).Addr.GRPC
	for token, want := range map[string]codes.Code{token: codes.OK, "": codes.Unauthenticated} {
		c := connect(t, client.Config{Address: address, TLS: authority.ClientTLS(), Token: token})
		if _, err := c.ListClusters(t.Context(), nil); status.Code(err) != want {
			t.Errorf("with the token %q: got %v, want %v", token, err, want)
		}
	}
}

func TestReason(t *testing.T) {
	_, err := start(t).GetCluster(t.Context(), &berthv1.GetClusterRequest{Provider: "p", Name: "a"})
	if got := client.Reason(fmt.Errorf("wrapped: %w", err)); got != "NOT_FOUND" {
		t.Errorf("got %q, want NOT_FOUND", got)
	}
}

func TestPages(t *testing.T) {
	c := start(t)
	want := importClusters(t, c, "c", 25)
	request := &berthv1.ListClustersRequest{PageSize: 10}
	var sizes []int
	for page, err := range client.Pages(t.Context(), c.ListClusters, request) {
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, len(page.GetClusters()))
	}
	if diff := cmp.Diff([]int{10, 10, 5}, sizes); diff != "" {
		t.Errorf("page sizes (-want +got):\n%s", diff)
	}

	whole, err := client.AllPages(t.Context(), c.ListClusters, request)
	if err != nil || whole.GetNextPageToken() != "" || whole.GetTotal() != 25 {
		t.Fatalf("got %v, %v; want a total of 25 and no token", whole, err)
	}
	if diff := cmp.Diff(want, namesOf(whole.GetClusters())); diff != "" {
		t.Errorf("joined pages (-want +got):\n%s", diff)
	}
	if _, err := client.AllPages(t.Context(), c.ListClusters, &berthv1.ListClustersRequest{Selector: "a in"}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("got %v, want INVALID_ARGUMENT", err)
	}
}

// breakStreams loses the connection in place of each message for which lose is true.
func breakStreams(lose func(received proto.Message) bool) grpc.DialOption {
	return grpc.WithChainStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn,
		method string, open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, options...)
		return breakingStream{stream, lose}, err
	})
}

type breakingStream struct {
	grpc.ClientStream
	lose func(proto.Message) bool
}

func (s breakingStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if err == nil && s.lose(message.(proto.Message)) {
		return errLost
	}
	return err
}

func TestAStreamedAnswerIsJoinedThoughItBreaks(t *testing.T) {
	parts := 0
	c := start(t, breakStreams(func(proto.Message) bool { parts++; return parts == 2 }))
	want := importClusters(t, c, strings.Repeat("c", 200), 8000)
	file := &berthv1.File{Content: &berthv1.File_Text{Text: "anyOf: [{selector: '*'}, {cluster: " + want[7] + "}]"}}
	got, err := c.ResolveIntent(t.Context(), &berthv1.ResolveIntentRequest{File: file})
	if err != nil {
		t.Fatal(err)
	}
	groups := got.GetClusterGroups()
	if parts < 4 || len(groups) != 2 || len(got.GetSelected()) != 1 {
		t.Fatalf("got %d groups and %d selected from %d parts; want 2 and 1 from at least 4", len(groups), len(got.GetSelected()), parts)
	}
	if diff := cmp.Diff([][]string{want, want[7:8]}, [][]string{namesOf(groups[0].GetOptionalClusters()), namesOf(groups[1].GetOptionalClusters())}); diff != "" {
		t.Errorf("groups (-want +got):\n%.2000s", diff)
	}
}

func TestBackupAndRestore(t *testing.T) {
	from, to := start(t), start(t)
	want := putCluster(t, from, "a")
	var backup bytes.Buffer
	if revision, err := from.BackupTo(t.Context(), &backup, nil); err != nil || revision != want {
		t.Fatalf("got revision %d, %v; want %d", revision, err, want)
	}

	failure := errors.New("the disk failed")
	if _, err := to.RestoreFrom(t.Context(), io.MultiReader(bytes.NewReader(backup.Bytes()), iotest.ErrReader(failure)), nil); !errors.Is(err, failure) {
		t.Errorf("got %v, want the reader's error", err)
	}
	// Without force, this also shows that the failed restore stored nothing.
	if response, err := to.RestoreFrom(t.Context(), &backup, nil); err != nil || response.GetBackupRevision() != want {
		t.Fatalf("got %v, %v; want the backup of revision %d", response, err, want)
	}
	if _, err := to.GetCluster(t.Context(), &berthv1.GetClusterRequest{Provider: "p", Name: "a"}); err != nil {
		t.Error(err)
	}
	if _, err := to.RestoreFrom(t.Context(), strings.NewReader(strings.Repeat("junk", 2<<20)), nil); status.Code(err) != codes.InvalidArgument {
		t.Errorf("got %v, want the server's refusal of a long file that is no backup", err)
	}
}
