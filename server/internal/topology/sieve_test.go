package topology

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-io/berth/server/internal/limits"
)

func TestEachNodeOfAChainIsFoundByItsOwnProperty(t *testing.T) {
	for _, length := range []int{sieveBits, sieveBits + 1, 5 * sieveBits} {
		var text strings.Builder
		text.WriteString("tosca_definitions_version: tosca_simple_yaml_1_3\ntopology_template:\n  node_templates:\n")
		text.WriteString("    n0: {type: Root, properties: {p0: 0}}\n")
		for i := 1; i < length; i++ {
			fmt.Fprintf(&text, "    n%d: {type: Root, properties: {p%[1]d: %[1]d}, requirements: [{host: n%d}]}\n", i, i-1)
		}
		d, _, err := loadText(text.String(), limits.Default())
		if err != nil {
			t.Fatal(err)
		}
		top := d.Find(fmt.Sprint("n", length-1))
		for i := range length + 1 {
			name := fmt.Sprint("p", i)
			if got := d.AsLoaded().Property(top, Query{Name: name}); got.Found() != (i < length) || got.Found() && got.Value.Int() != int64(i) {
				t.Errorf("among %d, %s is %s", length, name, showLookup(got))
			}
			if _, direct := d.plainProperty(top, name); !direct && length <= sieveBits {
				t.Errorf("among %d, %s is mistaken for another name", length, name)
			}
		}
	}
}
