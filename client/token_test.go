package client_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func TestATokenFileIsReadAgainForEachCall(t *testing.T) {
	path := berthtest.WriteFile(t, "token", "first\n")
	source, err := client.TokenFile(path)
	require.NoError(t, err)
	want := func(token string) {
		t.Helper()
		got, err := source(t.Context())
		require.NoError(t, err)
		assert.Equal(t, token, got)
	}
	want("first")
	require.NoError(t, os.WriteFile(path, []byte("\uFEFFsecond\r\n"), 0o600))
	want("second")
	require.NoError(t, os.Truncate(path, 0))
	want("second")
	require.NoError(t, os.Remove(path))
	want("second")
	_, err = client.TokenFile(path)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestOnlyATokenSourceThatIsUnavailableIsAskedAgain(t *testing.T) {
	failures := make(chan error, 2)
	failures <- status.Error(codes.Unavailable, "try later")
	failures <- errors.New("no token today")
	close(failures)
	source := func(context.Context) (string, error) { return "token", <-failures }
	api, err := client.New(client.Config{Address: berthtest.Start(t, server.Config{}).Addr.GRPC, TokenSource: source})
	require.NoError(t, err)
	defer func() { _ = api.Close() }()
	_, err = api.WhoAmI(t.Context(), &berthv1.WhoAmIRequest{})
	berthtest.WantError(t, err, codes.Unauthenticated, "", "no token today")

	_, err = client.New(client.Config{Token: "token", TokenSource: source})
	assert.ErrorContains(t, err, "not both")
}
