package server

import (
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/berth-io/berth/gen/openapi"
	"github.com/berth-io/berth/server/internal/auth"
	"github.com/berth-io/berth/server/internal/rest"
	"github.com/berth-io/berth/server/internal/rpcerror"
)

// page is something served over HTTP, and who may get it.
type page struct {
	rule    auth.Rule
	handler http.Handler
}

// httpHandler routes by itself, since http.ServeMux would redirect a name such as "..".
func (s *Server) httpHandler(gateway http.Handler) http.Handler {
	pages := map[string]page{
		"/healthz":      {auth.Rule{Public: true}, http.HandlerFunc(serveHealthz)},
		"/readyz":       {auth.Rule{Public: true}, http.HandlerFunc(s.serveReadyz)},
		"/metrics":      {auth.Readers, s.metricsHandler()},
		"/openapi.json": {auth.AnyCaller, http.HandlerFunc(serveOpenAPI)},
	}
	// An RPC's own rule is applied when the gateway calls it.
	api := page{auth.AnyCaller, gateway}
	host, _, _ := net.SplitHostPort(s.config.HTTPAddr)
	guard := &httpGuard{
		secrets: s.secrets, hosts: append(slices.Clone(s.config.AllowedHosts), host),
		strangers: newStrangerLog(s.config.Logger), metrics: s.metrics,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		p, isPage := pages[r.URL.Path]
		if !isPage {
			p = api
		}
		switch err := guard.admit(r, p.rule); {
		case err != nil:
			rest.WriteError(w, err)
		case isPage && r.Method != http.MethodGet && r.Method != http.MethodHead:
			rest.WriteError(w, rest.WrongMethod(r))
		default:
			p.handler.ServeHTTP(w, r)
		}
	})
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, openapi.JSON())
}

// httpGuard turns strangers away by a request's headers, before its body is read.
type httpGuard struct {
	secrets   *secrets
	hosts     []string
	strangers *strangerLog
	metrics   *metrics
}

func (g *httpGuard) admit(r *http.Request, rule auth.Rule) error {
	err := g.check(r, rule)
	if err != nil {
		reason := string(rpcerror.Reason(rpcerror.Status(err)))
		g.metrics.refused.WithLabelValues(reason).Inc()
		g.strangers.warn("refused", "peer", r.RemoteAddr, "reason", reason)
	}
	return err
}

func (g *httpGuard) check(r *http.Request, rule auth.Rule) error {
	if g.secrets.callers == nil {
		if err := rest.CheckHost(r, g.hosts); err != nil {
			return err
		}
		return rest.CheckOrigin(r)
	}
	if rule.Public {
		return nil
	}
	creds := auth.Credentials{Authorization: r.Header.Get("Authorization"), Subjects: auth.Subjects(r.TLS)}
	caller, err := g.secrets.callers.Get().Identify(creds)
	if err != nil {
		return err
	}
	// A browser shows its certificate for any page, but a token only for one that knows it.
	if creds.Authorization == "" {
		if err := rest.CheckOrigin(r); err != nil {
			return err
		}
	}
	return rule.Check(caller, r.URL.Path)
}
