package logformat

import (
	"encoding/binary"
	"strings"
	"time"

	"logmill/internal/value"
)

const (
	logTimeLayout = "02/Jan/2006:15:04:05 -0700"
	dateLen       = len("02/Jan/2006:")
	zoneAt        = len("02/Jan/2006:15:04:05")
)

// looseLayouts are other spellings that proxies and servers put where the usual time belongs.
var looseLayouts = []string{"2/Jan/2006:15:04:05 -0700", "2/Jan/2006:15:04:05 -07:00", "2/Jan/2006:15:04:05", isoLayout}

// A day is a date and an offset as a log spells them, with the instant at which they begin.
type day struct {
	head, year, zone uint64
	start            int64
}

// logTime reads a time that is spelt exactly as logTimeLayout. Recent days are remembered, which leaves only the clock.
func (p *Parser) logTime(text []byte) (int64, bool) {
	if len(text) < len(logTimeLayout) {
		return 0, false
	}
	head, year := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[dateLen-8:])
	zone := binary.LittleEndian.Uint64(text[len(logTimeLayout)-8:]) >> 16
	d := &p.days[(head+zone)*0x9E3779B97F4A7C15>>56]
	if d.head != head || d.year != year || d.zone != zone || head == 0 {
		start, ok := p.layoutTime(logTimeLayout, string(text[:dateLen])+"00:00:00"+string(text[zoneAt:len(logTimeLayout)]))
		if !ok {
			return 0, false
		}
		*d = day{head, year, zone, start}
	}
	// Subtracting the pattern leaves each digit's value, and zero for a colon.
	clock := binary.LittleEndian.Uint64(text[dateLen:]) ^ 0x30303A30303A3030
	if (clock|(clock+0x0606000606000606))&0xF0F0FFF0F0FFF0F0 != 0 {
		return 0, false
	}
	clock = clock*10 + clock>>8
	hour, minute, second := int64(clock&0xFF), int64(clock>>24&0xFF), int64(clock>>48&0xFF)
	// A leap second stays in its minute.
	return d.start + (hour*3600+minute*60+min(second, 59))*1e6, hour < 24 && minute < 60 && second <= 60
}

// layoutTime reads a calendar time. One without an offset is in the job's time zone.
func (p *Parser) layoutTime(layout, text string) (int64, bool) {
	at, err := time.ParseInLocation(layout, text, p.zone)
	if err != nil {
		return 0, false
	}
	// Go takes an abbreviation that it does not know for UTC.
	if name, offset := at.Zone(); offset == 0 && at.Location() != p.zone && name != "" && name != "UTC" && name != "GMT" {
		return 0, false
	}
	micros := at.UnixMicro()
	return micros, micros >= value.EarliestTime && micros <= value.LatestTime
}

// scanCalendarTime reads the time that rest starts with, in any of the step's layouts, and returns its length or -1.
func (p *Parser) scanCalendarTime(s *step, rest []byte) (micros int64, length int) {
	// What follows a time may also lie within it, as a space does. No time is much longer than the shortest.
	const slack = 24
	for length = s.after.index(rest, s.shortest); length >= 0 && length <= s.shortest+slack; length = s.after.index(rest, length+1) {
		if s.lastText != "" && s.lastText == string(rest[:length]) {
			return s.lastTime, length
		}
		text := string(rest[:length])
		for _, layout := range s.layouts {
			if micros, ok := p.layoutTime(layout, text); ok {
				unit := value.Pow10(microDigits - s.typ.Scale)
				s.lastText, s.lastTime = text, micros-(micros%unit+unit)%unit
				return s.lastTime, length
			}
		}
	}
	return 0, -1
}

// shortestTime returns the fewest bytes that a time in the layout takes.
func shortestTime(layout string) int {
	return len(strings.NewReplacer("January", "May", "Monday", "Friday", "Z07:00", "Z").Replace(layout))
}
