package flat

import (
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// WriteEnv returns assignments for sh to source: db.hosts[0] is DB_HOSTS_0.
func WriteEnv(v *value.Value) ([]byte, error) { return write(v, "env", env{}) }

type env struct{}

func (env) appendName(out []byte, path value.Path) []byte {
	if first := path[0].Key; first != "" && '0' <= first[0] && first[0] <= '9' {
		out = append(out, '_')
	}
	for i, step := range path {
		if i > 0 {
			out = append(out, '_')
		}
		if step.Kind == value.IndexStep {
			out = strconv.AppendInt(out, int64(step.Index), 10)
		}
		for _, r := range step.Key {
			switch {
			case 'a' <= r && r <= 'z':
				r += 'A' - 'a'
			case (r < 'A' || r > 'Z') && (r < '0' || r > '9'):
				r = '_'
			}
			out = append(out, byte(r))
		}
	}
	return out
}

func (env) appendString(out []byte, v *value.Value) ([]byte, *value.Unwritable) {
	if strings.Contains(v.Text(), "\x00") {
		return out, value.Cannot(v.Place(), "a string with a NUL character")
	}
	return append(out, "'"+strings.ReplaceAll(v.Text(), "'", `'\''`)+"'"...), nil
}
