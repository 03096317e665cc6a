package etcd

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/metadata"
)

// member is the connection to one endpoint. Each has its own, because a client of several
// spreads its calls over all of them, and takes over ten seconds to notice one that is frozen.
//
// etcd's client only dials, and calls go through the bare stubs. The client's own calls hide
// why a connection failed, and its watches queue without bound and resume unannounced, which
// would skip checkHistory.
type member struct {
	endpoint string
	client   *clientv3.Client
	kv       pb.KVClient
	watch    pb.WatchClient
	auth     pb.AuthClient

	user    *pb.AuthenticateRequest
	token   atomic.Pointer[string] // nil before signing in; empty if etcd has no users
	signing chan struct{}          // held by the one caller who is signing in
}

// windowBytes is the most that gRPC would grow a window to by itself.
const windowBytes = 16 << 20

// newMember does not connect; the first call does.
func newMember(endpoint string, config Config) (*member, error) {
	m := &member{endpoint: endpoint, signing: make(chan struct{}, 1)}
	options := []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// gRPC sizes a window that is not fixed by pinging, which adds a round trip to each lone Get.
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes),
		// By default gRPC waits up to two minutes before it tries a member again.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: config.Timeout,
		}),
	}
	if config.Username != "" {
		m.user = &pb.AuthenticateRequest{Name: config.Username, Password: config.Password}
		options = append(options, grpc.WithChainUnaryInterceptor(m.authenticate))
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints:            []string{endpoint},
		TLS:                  config.TLS,
		Logger:               zap.NewNop(),
		DialKeepAliveTime:    10 * time.Second, // the least that gRPC allows
		DialKeepAliveTimeout: config.Timeout,
		MaxUnaryRetries:      1, // the store decides what is repeated, and where
		DialOptions:          options,
	})
	if err != nil {
		return nil, err
	}
	conn := client.ActiveConnection()
	m.client, m.kv, m.watch, m.auth = client, pb.NewKVClient(conn), pb.NewWatchClient(conn), pb.NewAuthClient(conn)
	return m, nil
}

// authenticate sends a call with the user's token, and again with a new one if etcd turns it
// away at the door. etcd's client would send the stale token with the request for a new one,
// which etcd 3.4 refuses, for ever.
func (m *member) authenticate(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if method == pb.Auth_Authenticate_FullMethodName {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	token := m.token.Load()
	if token != nil {
		if err := invoke(withToken(ctx, token), method, request, reply, conn, options...); !needsToken(err) {
			return err
		}
	}
	if err := m.signIn(ctx, token); err != nil {
		return err
	}
	return invoke(withToken(ctx, m.token.Load()), method, request, reply, conn, options...)
}

func needsToken(err error) bool {
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) || errors.Is(err, rpctypes.ErrUserEmpty)
}

// signIn replaces the token stale, unless another caller has: checking a password is slow.
func (m *member) signIn(ctx context.Context, stale *string) error {
	select {
	case m.signing <- struct{}{}:
		defer func() { <-m.signing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.token.Load() != stale {
		return nil
	}
	response, err := m.auth.Authenticate(ctx, m.user)
	if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled) {
		return err
	}
	m.token.Store(new(response.GetToken()))
	return nil
}

func withToken(ctx context.Context, token *string) context.Context {
	if token == nil || *token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, *token)
}
