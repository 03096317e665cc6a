package server_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// Each role has a caller with a token and one with a certificate.
const guardedCallers = `callers:
  - {name: admin, role: admin, token: token-of-the-admin, certificate: admin}
  - {name: writer, role: writer, token: token-of-the-writer, certificate: writer}
  - {name: reader, role: reader, token: token-of-the-reader, certificate: reader}
  - {name: agent, role: agent, cluster: x/x, token: token-of-the-agent, certificate: agent}
  - {name: workload, role: reader, certificate: "spiffe://example.org/workload"}
`

// guarded is a server with TLS, client certificates and tokens.
type guarded struct {
	*berthtest.Server
	config    server.Config
	authority berthtest.Certificate
}

func startGuarded(t *testing.T, config server.Config) *guarded {
	t.Helper()
	authority := berthtest.NewAuthority(t)
	own := authority.Issue(t, "server")
	config.TLSCertFile, config.TLSKeyFile, config.TLSClientCAFile = own.CertFile, own.KeyFile, authority.CertFile
	config.CallersFile = berthtest.WriteFile(t, "callers.yaml", guardedCallers)
	return &guarded{Server: berthtest.Start(t, config), config: config, authority: authority}
}

// visitor calls a guarded server with one set of credentials.
type visitor struct {
	ctx   context.Context // carries the token
	conn  *grpc.ClientConn
	http  *http.Client
	url   string
	token string
}

func (g *guarded) withToken(t *testing.T, token string) *visitor {
	t.Helper()
	return g.visit(t, g.authority.ClientTLS(), token)
}

func (g *guarded) withCertificate(t *testing.T, name string) *visitor {
	t.Helper()
	return g.visit(t, g.authority.ClientTLS(g.authority.Issue(t, name)), "")
}

func (g *guarded) visit(t *testing.T, config *tls.Config, token string) *visitor {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+g.Addr.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	require.NoError(t, err)
	v := &visitor{
		ctx: t.Context(), conn: conn, url: "https://" + g.Addr.HTTP, token: token,
		http: &http.Client{Transport: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}},
	}
	if token != "" {
		v.ctx = metadata.AppendToOutgoingContext(v.ctx, "authorization", "Bearer "+token)
	}
	t.Cleanup(func() {
		_ = conn.Close()
		v.http.CloseIdleConnections()
	})
	return v
}

func (v *visitor) request(t *testing.T, method, path string, body io.Reader) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, v.url+path, body)
	require.NoError(t, err)
	if v.token != "" {
		req.Header.Set("Authorization", "Bearer "+v.token)
	}
	return req
}

// rest makes a request, and returns its refusal as a status error.
func (v *visitor) rest(t *testing.T, method, path, body string) error {
	t.Helper()
	return refusalOf(t, v.http, v.request(t, method, path, strings.NewReader(body)))
}

// refusalOf sends req, and returns nil for 200 without waiting for the end of a stream.
func refusalOf(t *testing.T, client *http.Client, req *http.Request) error {
	t.Helper()
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return statusInBody(t, string(body))
}

func statusInBody(t *testing.T, body string) error {
	t.Helper()
	var ofStream struct{ Error json.RawMessage }
	if json.Unmarshal([]byte(body), &ofStream) == nil && ofStream.Error != nil {
		body = string(ofStream.Error)
	}
	var s statuspb.Status
	require.NoError(t, protojson.Unmarshal([]byte(body), &s), "the body is no status: %s", body)
	return status.ErrorProto(&s)
}
