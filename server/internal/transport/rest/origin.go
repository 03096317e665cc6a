package rest

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/problem"
)

// The reasons for which a request that a web page may have made is refused.
const (
	ReasonForeignHost   problem.Reason = "FOREIGN_HOST"
	ReasonForeignOrigin problem.Reason = "FOREIGN_ORIGIN"
)

// IsLoopback reports whether host, a name or an IP address, can only be this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// CheckHost refuses a request for any host but loopback, the address that it arrived at and
// allowed. A web page can point a name of its own at this machine and read the answers.
func CheckHost(r *http.Request, allowed []string) error {
	host := strings.TrimSuffix(hostOf(r.Host), ".")
	if IsLoopback(host) || slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(hostOf(a), host) }) {
		return nil
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && hostOf(local.String()) == host {
		return nil
	}
	return rpcerror.New(codes.PermissionDenied, ReasonForeignHost,
		"a server without authentication does not answer for the host %q; its --allowed-host flag adds a name", host)
}

// CheckOrigin refuses a request that a browser made for a page of another site.
func CheckOrigin(r *http.Request) error {
	for _, origin := range r.Header.Values("Origin") {
		if u, err := url.Parse(origin); err != nil || !strings.EqualFold(u.Host, r.Host) {
			return rpcerror.New(codes.PermissionDenied, ReasonForeignOrigin,
				"a page from %q may not call this server without a bearer token", origin)
		}
	}
	return nil
}

func hostOf(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }
