// Package bench measures the built programs, and prints its figures beside those of the
// TypeScript package that they replace. Run it with `make bench`.
package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"chainwhisper/internal/testkit"
)

const latency = 50 * time.Millisecond

// cost is what one piece of work took. Requests and bytes are counted at the node, price feeds included.
type cost struct {
	time            time.Duration
	requests, bytes int
}

func measure(b *testing.B, chain *testkit.Chain, work func()) cost {
	b.Helper()
	testkit.Check(b, chain.Control.ResetStats())
	start := time.Now()
	work()
	elapsed := time.Since(start)
	stats, err := chain.Control.Stats()
	testkit.Check(b, err)
	return cost{elapsed, stats.Requests, stats.ResponseBytes}
}

// median returns the run that took the middle time of several.
func median(runs int, run func() cost) cost {
	costs := make([]cost, runs)
	for i := range costs {
		costs[i] = run()
	}
	slices.SortFunc(costs, func(a, b cost) int { return int(a.time - b.time) })
	return costs[runs/2]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f", float64(d.Microseconds())/1000) }

// table is printed when its benchmark ends.
type table struct{ lines []string }

func newTable(b *testing.B, title string, columns ...any) *table {
	t := &table{}
	t.row(columns...)
	b.Cleanup(func() {
		out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		_, err := fmt.Fprintf(out, "\n%s\n%s\n\n", title, strings.Join(t.lines, "\n"))
		testkit.Check(b, err)
		testkit.Check(b, out.Flush())
	})
	return t
}

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = fmt.Sprint(cell)
	}
	t.lines = append(t.lines, strings.Join(texts, "\t"))
}

// counter makes each plan's amounts differ, as a real agent's do.
type counter int

func (c *counter) next() int {
	*c++
	return int(*c)
}
