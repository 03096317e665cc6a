package etcd

import (
	"context"
	"math"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// member is one endpoint. Each has a client of its own, because a client of several spreads
// its calls over all of them, and takes over ten seconds to notice one that is frozen.
type member struct {
	endpoint string
	// turn holds the connection, nil until the first dial succeeds, while nobody is dialing.
	turn chan *connection
}

// connection uses etcd's client for dialing and tokens, and its bare stubs for calls. The
// client's own calls hide why a connection failed, and its watches queue without bound and
// resume unannounced, which would skip the check in Watch.
type connection struct {
	endpoint string
	client   *clientv3.Client
	kv       pb.KVClient
	watch    pb.WatchClient
}

func newMember(endpoint string) *member {
	m := &member{endpoint: endpoint, turn: make(chan *connection, 1)}
	m.turn <- nil
	return m
}

// dial returns m's connection, and makes it on first use: signing in needs a live member.
func (s *store) dial(ctx context.Context, m *member) (*connection, error) {
	var c *connection
	select {
	case c = <-m.turn:
		defer func() { m.turn <- c }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c != nil {
		return c, nil
	}
	client, err := clientv3.New(s.clientConfig(m.endpoint))
	if err != nil {
		return nil, err
	}
	conn := client.ActiveConnection()
	c = &connection{endpoint: m.endpoint, client: client, kv: pb.NewKVClient(conn), watch: pb.NewWatchClient(conn)}
	return c, nil
}

func (s *store) clientConfig(endpoint string) clientv3.Config {
	return clientv3.Config{
		Context:              s.lifetime,
		Endpoints:            []string{endpoint},
		TLS:                  s.config.TLS,
		Username:             s.config.Username,
		Password:             s.config.Password,
		Logger:               zap.NewNop(),
		DialTimeout:          s.config.Timeout, // bounds only signing in
		DialKeepAliveTime:    10 * time.Second, // the least that gRPC allows
		DialKeepAliveTimeout: s.config.Timeout,
		MaxUnaryRetries:      3, // enough to renew a token; call does the other retries
		DialOptions: []grpc.DialOption{
			grpc.WithChainUnaryInterceptor(failFast),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
			// By default gRPC waits up to two minutes before it tries a member again.
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
				MinConnectTimeout: s.config.Timeout,
			}),
		},
	}
}

// failFast makes signing in report why there is no connection, rather than wait for one.
func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
}

func (m *member) close() {
	if c := <-m.turn; c != nil {
		_ = c.client.Close() // only ever reports that its context has ended
	}
	m.turn <- nil
}
