package render

import (
	"encoding/base64"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// HashAnnotation is the annotation of a ConfigMap that holds the hash of its files.
const HashAnnotation = "berth.io/hash"

// ReasonNoConfigMap says that Kubernetes would refuse the files as a ConfigMap.
const ReasonNoConfigMap problem.Reason = "NOT_A_VALID_CONFIGMAP"

// What Kubernetes allows.
const (
	largestConfigMap = 1 << 20
	longestSubdomain = 253
	longestLabel     = 63
	dnsLabel         = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
)

var (
	validNamespace = regexp.MustCompile(`^` + dnsLabel + `$`)
	validName      = regexp.MustCompile(`^` + dnsLabel + `(\.` + dnsLabel + `)*$`)
	validKey       = regexp.MustCompile(`^[-._a-zA-Z0-9]+$`)
)

// ConfigMap returns files as a Kubernetes manifest, or says why Kubernetes would refuse it.
// The namespace may be empty.
func ConfigMap(name, namespace string, files []*File) (string, error) {
	if err := checkConfigMap(name, namespace, files); err != nil {
		return "", err
	}
	var data, binaryData strings.Builder
	for _, f := range files {
		if utf8.ValidString(f.Content) {
			data.WriteString("  " + yamlScalar(f.Name) + ": " + yamlText(f.Content))
		} else {
			encoded := base64.StdEncoding.EncodeToString([]byte(f.Content))
			binaryData.WriteString("  " + yamlScalar(f.Name) + ": " + yamlScalar(encoded) + "\n")
		}
	}
	manifest := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + yamlScalar(name) + "\n"
	if namespace != "" {
		manifest += "  namespace: " + yamlScalar(namespace) + "\n"
	}
	manifest += "  annotations:\n    " + HashAnnotation + `: "` + Hash(files) + "\"\n"
	if data.Len() > 0 {
		manifest += "data:\n" + data.String()
	}
	if binaryData.Len() > 0 {
		manifest += "binaryData:\n" + binaryData.String()
	}
	return manifest, nil
}

func checkNamespace(namespace string) error {
	if namespace != "" && (len(namespace) > longestLabel || !validNamespace.MatchString(namespace)) {
		return problem.BadRequest(`%q is no namespace: use up to %d lower-case letters, digits and "-"`, namespace, longestLabel)
	}
	return nil
}

func checkConfigMap(name, namespace string, files []*File) error {
	if err := checkNamespace(namespace); err != nil {
		return err
	}
	if len(name) > longestSubdomain || !validName.MatchString(name) {
		return problem.New(problem.Precondition, ReasonNoConfigMap,
			`a ConfigMap cannot be called %q: its name has only lower-case letters, digits, "-" and "."`, name)
	}
	size := 0
	for _, f := range files {
		if len(f.Name) > longestSubdomain || !validKey.MatchString(f.Name) || strings.HasPrefix(f.Name, "..") {
			return problem.New(problem.Precondition, ReasonNoConfigMap,
				`a ConfigMap cannot hold a file called %q: its keys have only letters, digits, "-", "_" and "."`, f.Name)
		}
		size += len(f.Content)
	}
	if size > largestConfigMap {
		return problem.New(problem.Precondition, ReasonNoConfigMap,
			"the files have %d bytes, and a ConfigMap holds %d; split the config set", size, largestConfigMap)
	}
	return nil
}

// yamlScalar returns s, which is valid UTF-8, on one line.
func yamlScalar(s string) string {
	line, _ := format.YAML.Write(value.NewString(s)) // only invalid UTF-8 fails
	return strings.TrimSuffix(string(line), "\n")
}

// yamlText returns s as a literal block, which reads and diffs well, if that is exact.
func yamlText(s string) string {
	body, endsLine := strings.CutSuffix(s, "\n")
	needsEscape := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	if body == "" || body != strings.TrimSpace(body) || strings.ContainsFunc(body, needsEscape) {
		return yamlScalar(s) + "\n"
	}
	var block strings.Builder
	block.WriteString("|")
	if !endsLine {
		block.WriteString("-")
	}
	block.WriteString("\n")
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			block.WriteString("    " + line)
		}
		block.WriteString("\n")
	}
	return block.String()
}
