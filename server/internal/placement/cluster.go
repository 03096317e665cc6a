package placement

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/value"
)

// DefaultProvider is the provider of a cluster that names none.
const DefaultProvider = "default"

// MaxWeight is the largest weight, which the API holds in 32 signed bits.
const MaxWeight = math.MaxInt32

// maxNameBytes is Kubernetes' bound on an object's name.
const maxNameBytes = 253

// ClusterID identifies a cluster.
type ClusterID struct {
	Provider, Name string
}

// NewClusterID returns the id of a cluster whose provider may be left out.
func NewClusterID(provider, name string) ClusterID {
	return ClusterID{cmp.Or(provider, DefaultProvider), name}
}

// ParseClusterID reads "PROVIDER/NAME", or a bare name of the default provider.
func ParseClusterID(text string) (ClusterID, error) {
	id := NewClusterID("", text)
	if provider, name, found := strings.Cut(text, "/"); found {
		id = ClusterID{provider, name}
	}
	return id, id.faults(problem.Pos{}).Err(ReasonInvalidCluster)
}

// String gives "PROVIDER/NAME".
func (id ClusterID) String() string { return id.Provider + "/" + id.Name }

// Compare orders by provider and then name, each in natural order: edge2 before edge10.
func (id ClusterID) Compare(other ClusterID) int {
	if id.Provider != other.Provider {
		return sortorder.NaturalCompare(id.Provider, other.Provider)
	}
	return sortorder.NaturalCompare(id.Name, other.Name)
}

// Cluster is a place where applications run.
type Cluster struct {
	ID     ClusterID
	Labels Labels
	Vars   *value.Value // a map, or nil
	Weight uint32       // from 1 to MaxWeight
	// KubeVersion is empty if it is not known.
	KubeVersion string
	// Capacity is empty if it is not known. In a cluster that replaces another, nil keeps that one's.
	Capacity quantity.Amounts

	State       State
	StateSource StateSource
	// ManualState is the state that a person set, while taints override it.
	ManualState State
}

// Differences names the fields, but for the id, in which two clusters differ.
func (c *Cluster) Differences(other *Cluster) []string {
	var fields []string
	if !slices.Equal(c.Labels, other.Labels) {
		fields = append(fields, "labels")
	}
	if c.State != other.State || c.manualState() != other.manualState() {
		fields = append(fields, "state")
	}
	if c.Weight != other.Weight {
		fields = append(fields, "weight")
	}
	if c.Vars.Len()+other.Vars.Len() > 0 && !value.Equal(c.Vars, other.Vars) {
		fields = append(fields, "vars")
	}
	if c.KubeVersion != other.KubeVersion {
		fields = append(fields, "kubeVersion")
	}
	if !c.Capacity.Equal(other.Capacity) {
		fields = append(fields, "capacity")
	}
	return fields
}

// Validate returns what is wrong with a cluster that did not come from ReadClusters.
func (c *Cluster) Validate() error { return c.faults(problem.Pos{}).Err(ReasonInvalidCluster) }

func (c *Cluster) faults(pos problem.Pos) problem.List {
	faults := c.ID.faults(pos)
	if c.Weight < 1 || c.Weight > MaxWeight {
		faults.Add(pos, "the weight must be a whole number from 1 to %d", MaxWeight)
	}
	return append(faults, c.contentFaults(pos)...)
}

// kubeVersion matches what clusters report: 1.34, v1.34.2, v1.34.2-gke.100, v1.34.2+k3s1.
var kubeVersion = regexp.MustCompile(`^v?[1-9]\d{0,3}(\.\d{1,4}){1,2}([-+][\w.+-]{0,64})?$`)

// contentFaults checks the labels, the vars and the Kubernetes version.
func (c *Cluster) contentFaults(pos problem.Pos) problem.List {
	var faults problem.List
	for _, l := range c.Labels {
		if fault := textFault(l.Key); fault != "" {
			faults.Add(pos, "the label key %s %s", excerpt(l.Key), fault)
		} else if !utf8.ValidString(l.Value) {
			faults.Add(pos, "the value of the label %s is not UTF-8", excerpt(l.Key))
		}
	}
	if !c.Vars.IsNull() && c.Vars.Kind() != value.Map {
		faults.Add(pos, "vars must be a map, not %s", c.Vars.Kind())
	}
	if c.KubeVersion != "" && !kubeVersion.MatchString(c.KubeVersion) {
		faults.Add(pos, "kubeVersion must be a version such as v1.34.2, not %s", excerpt(c.KubeVersion))
	}
	return faults
}

func (id ClusterID) faults(pos problem.Pos) problem.List {
	var faults problem.List
	if fault := nameFault(id.Provider); fault != "" {
		faults.Add(pos, "the provider %s %s", excerpt(id.Provider), fault)
	}
	if id.Name == "" {
		faults.Add(pos, "the cluster has no name")
	} else if fault := nameFault(id.Name); fault != "" {
		faults.Add(pos, "the cluster name %s %s", excerpt(id.Name), fault)
	}
	return faults
}

// nameFault says what keeps text from being a part of "PROVIDER/NAME" and of a URL.
func nameFault(text string) string {
	switch {
	case len(text) > maxNameBytes:
		return fmt.Sprintf("is longer than %d bytes", maxNameBytes)
	case strings.Contains(text, "/"):
		return `must not hold a "/"`
	case text == "." || text == "..":
		return "cannot be a part of a URL"
	case strings.Contains(text, "{{"):
		return "is a template; fill in its values first"
	}
	return textFault(text)
}

// textFault says what would make text hard to see, or to tell from other text.
func textFault(text string) string {
	switch {
	case text == "":
		return "is empty"
	case !utf8.ValidString(text):
		return "is not UTF-8"
	case strings.ContainsFunc(text, unicode.IsControl):
		return "holds a line break or another control character"
	case strings.TrimFunc(text, isBlank) != text:
		return "starts or ends with a blank"
	}
	return ""
}

// isBlank also covers the invisible characters that pasting leaves behind.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }
