package client

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// TokenSource returns the bearer token for a call. It is asked before each call, from any
// goroutine. Its error fails the call as UNAUTHENTICATED, unless it is a gRPC status itself:
// one with the code UNAVAILABLE is retried.
type TokenSource func(context.Context) (string, error)

// TokenFile returns the source of a token that is replaced from time to time, as that of a
// Kubernetes service account is. It reads the file now, and again for each call. While the
// file is missing or empty, it gives the token that it read last.
func TokenFile(path string) (TokenSource, error) {
	first, err := readToken(path)
	if err != nil {
		return nil, err
	}
	// A pipe can be read only once.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return fixedToken(first), nil
	}
	var last atomic.Pointer[string]
	last.Store(&first)
	return func(context.Context) (string, error) {
		if token, err := readToken(path); err == nil {
			last.Store(&token)
		}
		return *last.Load(), nil
	}, nil
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if token == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return token, nil
}

func fixedToken(token string) TokenSource {
	return func(context.Context) (string, error) { return token, nil }
}

// bearer is a TokenSource as gRPC's credentials of a call.
type bearer TokenSource

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := b(ctx)
	if _, isStatus := status.FromError(err); !isStatus {
		err = status.Error(codes.Unauthenticated, err.Error())
	}
	if err != nil {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

// RequireTransportSecurity is false because dial has decided that already.
func (bearer) RequireTransportSecurity() bool { return false }
