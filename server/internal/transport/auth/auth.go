// Package auth says who a caller is, from the callers file, the TLS files and the tokens of
// OpenID Connect issuers.
//
// It imports access, problem, limits, value, reload and rpcerror, and no service.
package auth

import (
	"crypto/sha256"
	"crypto/tls"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/problem"
)

// The reasons for which a caller is refused.
const (
	ReasonNoCredentials      problem.Reason = "CREDENTIALS_MISSING"
	ReasonUnknownCredentials problem.Reason = "CREDENTIALS_UNKNOWN"
	ReasonCallerChanged      problem.Reason = "CALLER_CHANGED"
	ReasonTokenExpired       problem.Reason = "TOKEN_EXPIRED"
	ReasonNoRole             problem.Reason = "NO_ROLE"
	ReasonIssuerUnavailable  problem.Reason = "ISSUER_UNAVAILABLE"
)

// Credentials are what a caller showed.
type Credentials struct {
	// Authorization is the value of that header.
	Authorization string
	// Subjects are the names in a verified client certificate.
	Subjects []string
}

// Subjects returns the names that a connection's verified client certificate bears: its
// URI, DNS and email names, then its common name. A connection can outlast its certificate,
// and then has none.
func Subjects(state *tls.ConnectionState) []string {
	if state == nil || len(state.VerifiedChains) == 0 {
		return nil
	}
	leaf := state.VerifiedChains[0][0]
	if time.Now().After(leaf.NotAfter) {
		return nil
	}
	var names []string
	for _, uri := range leaf.URIs {
		names = append(names, uri.String())
	}
	names = append(names, leaf.DNSNames...)
	names = append(names, leaf.EmailAddresses...)
	return append(names, leaf.Subject.CommonName)
}

// Callers are those whom a server knows.
type Callers struct {
	// Looking up a digest takes no time that depends on how much of a token is right.
	byToken   map[[sha256.Size]byte]*access.Caller
	bySubject map[string]*access.Caller
	issuers   []*issuer
	verified  verifiedTokens
}

var (
	errNoCredentials = rpcerror.New(codes.Unauthenticated, ReasonNoCredentials,
		"this server needs a bearer token or a client certificate")
	errNotBearer = rpcerror.New(codes.Unauthenticated, ReasonUnknownCredentials,
		`the authorization header must be "Bearer TOKEN"`)
	errUnknownToken = rpcerror.New(codes.Unauthenticated, ReasonUnknownCredentials,
		"the bearer token is not in the server's callers file")
	errUnknownSubject = rpcerror.New(codes.Unauthenticated, ReasonUnknownCredentials,
		"no name in the client certificate is in the server's callers file")
)

// Identify returns the owner of creds. A token, if there is one, decides alone. It never
// waits for the network.
func (c *Callers) Identify(creds Credentials) (*access.Caller, error) {
	if creds.Authorization != "" {
		return c.identifyToken(creds.Authorization)
	}
	if len(creds.Subjects) == 0 {
		return nil, errNoCredentials
	}
	for _, subject := range creds.Subjects {
		if caller := c.bySubject[subject]; caller != nil {
			return caller, nil
		}
	}
	return nil, errUnknownSubject
}

func (c *Callers) identifyToken(header string) (*access.Caller, error) {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errNotBearer
	}
	token = strings.TrimSpace(token)
	digest := sha256.Sum256([]byte(token))
	if caller := c.byToken[digest]; caller != nil {
		return caller, nil
	}
	if len(c.issuers) > 0 {
		return c.identifySignedIn(token, digest)
	}
	return nil, errUnknownToken
}
