package placement

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/value"
)

// This file reads the two inventories that also hold credentials: Argo CD's cluster Secrets, and
// a kubeconfig. It looks only at the fields that it names, and quotes no others.

const argoSecretType = "argocd.argoproj.io/secret-type"

func isArgoCluster(object *value.Value) bool {
	return object.Get("kind").Text() == "Secret" && object.Get("metadata").Get("labels").Get(argoSecretType).Text() == "cluster"
}

// isKubeconfig does not ask for a kind, since kubectl does not.
func isKubeconfig(doc *value.Value) bool {
	kind := doc.Get("kind").Text()
	return (kind == "Config" || kind == "") && doc.Get("contexts") != nil
}

func (r *clusterReader) argoCluster(secret *value.Value) {
	metadata := secret.Get("metadata")
	name := cmp.Or(r.secretField(secret, "name"), r.text(metadata.Get("name"), "name"))
	r.add(secret.Pos(), &Cluster{
		ID:     NewClusterID(r.text(metadata.Get("namespace"), "namespace"), withoutSlashes(name)),
		Labels: slices.DeleteFunc(r.labels(metadata.Get("labels")), func(l Label) bool { return l.Key == argoSecretType }),
		Vars:   textVars("name", name, "project", r.secretField(secret, "project"), "server", withoutCredentials(r.secretField(secret, "server"))),
		Weight: 1, StateSource: StateOmitted,
	})
}

// secretField prefers stringData, as Kubernetes does.
func (r *reader) secretField(secret *value.Value, key string) string {
	if plain := secret.Get("stringData").Get(key); plain != nil {
		return strings.TrimSpace(r.text(plain, key))
	}
	encoded := secret.Get("data").Get(key)
	decoded, err := base64.StdEncoding.DecodeString(r.text(encoded, key))
	if err != nil || !utf8.Valid(decoded) {
		r.faults.Add(encoded.Pos(), "data.%s must be text in base64; plain text goes under stringData", key)
		return ""
	}
	return strings.TrimSpace(string(decoded))
}

// kubeconfig makes a cluster of each context. Contexts that differ only in their user or
// namespace are one cluster, which would otherwise be given everything twice.
func (r *clusterReader) kubeconfig(doc *value.Value) {
	servers, firstContext := map[string]string{}, map[string]string{}
	for _, item := range r.list(doc.Get("clusters"), "clusters") {
		servers[item.Get("name").Text()] = item.Get("cluster").Get("server").Text()
	}
	for _, item := range r.list(doc.Get("contexts"), "contexts") {
		name, cluster := r.text(item.Get("name"), "name"), item.Get("context").Get("cluster").Text()
		if first, repeated := firstContext[cluster]; repeated {
			r.warnings.Add(item.Pos(), "the context %s is passed over, since it is of the same cluster as %s", excerpt(name), excerpt(first))
			continue
		}
		if cluster != "" {
			firstContext[cluster] = name
		}
		r.add(item.Pos(), &Cluster{
			ID:     NewClusterID("", withoutSlashes(name)),
			Vars:   textVars("context", name, "server", withoutCredentials(servers[cluster])),
			Weight: 1, StateSource: StateOmitted,
		})
	}
}

// withoutSlashes makes a name of such as an EKS context, which ends in "cluster/NAME".
func withoutSlashes(name string) string { return strings.ReplaceAll(name, "/", "-") }

func withoutCredentials(server string) string {
	if !strings.Contains(server, "://") && !strings.ContainsAny(server, "@?") {
		return server
	}
	u, err := url.Parse(server)
	if err != nil || u.Host == "" {
		return ""
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

// textVars makes vars of keys and texts in turn, less the empty ones.
func textVars(pairs ...string) *value.Value {
	var entries []value.Entry
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			entries = append(entries, value.Entry{Key: pair[0], Value: value.NewString(pair[1])})
		}
	}
	return value.NewMap(entries)
}
