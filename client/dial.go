package client

import (
	"errors"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

func dial(config Config, retry grpc.DialOption) (*grpc.ClientConn, error) {
	transport := insecure.NewCredentials()
	if config.TLS != nil {
		transport = credentials.NewTLS(config.TLS)
	}
	options := []grpc.DialOption{
		retry,
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// Taking replicas in turn lets a retry get past one that is up but has lost its storage.
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
		// Without pings, a watch on a server that hangs would stay silent for ever.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		// gRPC's own wait between connections grows to two minutes: too long after a restart.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: 10 * time.Second,
		}),
	}
	target, replicas, err := parseAddress(config.Address)
	if err != nil {
		return nil, err
	}
	if len(replicas) > 0 {
		fixed := manual.NewBuilderWithScheme(replicaScheme)
		fixed.InitialState(resolver.State{Addresses: replicas})
		options = append(options, grpc.WithResolvers(fixed))
	}
	if config.TokenSource != nil {
		local := len(replicas) > 0 && !slices.ContainsFunc(replicas, isRemote)
		if config.TLS == nil && !local && !config.Insecure {
			return nil, errors.New("the token would cross the network unencrypted; use TLS, or allow it with the insecure option")
		}
		options = append(options, grpc.WithPerRPCCredentials(bearer(config.TokenSource)))
	}
	return grpc.NewClient(target, append(options, config.DialOptions...)...)
}

const replicaScheme = "berth"

// parseAddress returns a gRPC target, and the replicas unless gRPC is to find them.
func parseAddress(address string) (target string, replicas []resolver.Address, err error) {
	if scheme, _, ok := strings.Cut(address, "://"); ok {
		if scheme == "http" || scheme == "https" {
			return "", nil, errors.New("this client speaks gRPC, not REST; give HOST:PORT, such as " + DefaultAddress)
		}
		return address, nil, nil
	}
	for replica := range strings.SplitSeq(address, ",") {
		replica = strings.TrimSpace(replica)
		if _, _, err := net.SplitHostPort(replica); err != nil {
			return "", nil, errors.New("want HOST:PORT, such as " + DefaultAddress)
		}
		replicas = append(replicas, resolver.Address{Addr: replica, ServerName: replica})
	}
	return replicaScheme + ":///" + replicas[0].Addr, replicas, nil
}

func isRemote(replica resolver.Address) bool {
	host, _, _ := net.SplitHostPort(replica.Addr)
	return host != "localhost" && !net.ParseIP(host).IsLoopback()
}
