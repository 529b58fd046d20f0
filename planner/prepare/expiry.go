package prepare

import (
	"strings"
	"time"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/timefmt"
)

type expiryArguments struct {
	ExpiresAt string `json:"expiresAt" desc:"RFC 3339 time."`
	ExpiresIn string `json:"expiresIn" desc:"Or a span: 30m, 2h, 7d."`
}

func (e expiryArguments) given() bool { return e != expiryArguments{} }

// never is the expiresAt that asks for no expiry.
const never = "never"

func (d *draft) readExpiry(e expiryArguments) {
	at, in := d.Field("expiresAt"), d.Field("expiresIn")
	switch {
	case e.ExpiresAt != "" && e.ExpiresIn != "":
		d.refuse(fault.Invalid(in, "give %s or %s, not both", at, in))
	case e.ExpiresIn != "":
		var ok bool
		if d.orderLife, ok = timefmt.ParseSpan(e.ExpiresIn); !ok {
			d.refuse(fault.Invalid(in, "%s must be a span above zero, such as 30m, 2h, 1h30m or 7d", in))
		}
		d.ExpiresAt = uint64(d.venue.Now().Add(d.orderLife).Unix())
	case strings.EqualFold(e.ExpiresAt, never):
		d.ExpiresAt = 0
	case e.ExpiresAt != "":
		unix, ok := parseTime(e.ExpiresAt)
		if !ok {
			d.refuse(fault.Invalid(at, "%s must be a real date and time with its offset, such as 2030-01-31T18:00:00Z", at).
				Then("For a span from now, use expiresIn, such as 2h."))
		}
		// Zero would mean never, so an earlier time becomes one that is merely long past.
		d.ExpiresAt = uint64(max(unix, 1))
	}
}

func parseTime(text string) (unix int64, ok bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
			return t.Unix(), true
		}
	}
	return 0, false
}
