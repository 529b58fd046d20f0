package login

import (
	"strings"
	"testing"
)

func TestSetAndUnset(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, on := range []bool{false, true, true, false} {
		if err := Set(on); err != nil || Enabled() != on {
			t.Fatalf("after Set(%v): enabled %v, error %v", on, Enabled(), err)
		}
	}
}

func TestEntryQuotesThePath(t *testing.T) {
	want := `Exec="/opt/Zoë Lee/100%% \\"\\$x\\\\/app" --background`
	if got := entry(`/opt/Zoë Lee/100% "$x\/app`); !strings.Contains(got, want+"\n") {
		t.Fatalf("got:\n%s\nwant the line %s", got, want)
	}
}
