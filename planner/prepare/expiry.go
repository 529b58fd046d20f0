package prepare

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"chainwhisper/runtime/fault"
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
		if d.orderLife = parseSpan(e.ExpiresIn); d.orderLife <= 0 {
			d.refuse(fault.Invalid(in, "%s must be a span above zero and under 100 years, such as 30m, 2h, 1h30m or 7d", in))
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

var spanForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(\d{1,3})w)?(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,8})s)?$`)
})

// parseSpan returns 0 for text that is not a span. The digit limits keep it under 100 years.
func parseSpan(text string) time.Duration {
	const day = 24 * time.Hour
	var span time.Duration
	if match := spanForm().FindStringSubmatch(text); match != nil {
		for i, unit := range []time.Duration{7 * day, day, time.Hour, time.Minute, time.Second} {
			count, _ := strconv.Atoi(match[i+1])
			span += time.Duration(count) * unit
		}
	}
	return span
}
