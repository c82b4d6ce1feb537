package events

// A template is the text between the values of a JSON line. A program writes most of its lines alike,
// and comparing that text is quicker than parsing it and looking up its keys.
type template struct {
	steps []step
	text  []byte
	// learning is set while a line is parsed for its template, up to learnt.
	learning bool
	learnt   int
	misses   int
}

// A step is some text, then a value. The last has no member, and no value.
type step struct {
	before []byte
	member *member
	depth  int
}

// learnEvery keeps lines that are all unlike from being learnt in vain.
const learnEvery = 8

func (t *template) missed() {
	if t.learning = t.misses%learnEvery == 0; t.learning {
		t.steps, t.text, t.learnt = t.steps[:0], t.text[:0], 0
	}
	t.misses++
}

func (t *template) learn(line []byte, to int, m *member, depth int) {
	start := len(t.text)
	t.text = append(t.text, line[t.learnt:to]...)
	t.steps = append(t.steps, step{t.text[start:], m, depth})
}

// learnValue is value, but learns the text before it. An object that is not wanted whole is part of the template.
func (p *jsonParser) learnValue(at int, m *member, depth int) int {
	if at >= len(p.line) || p.line[at] == '{' && m.field == nil {
		return p.value(at, m, depth)
	}
	p.template.learn(p.line, at, m, depth)
	p.template.learning = false
	end := p.value(at, m, depth)
	p.template.learning, p.template.learnt = true, end
	return end
}

// follow reads the line if it has the template.
func (p *jsonParser) follow() bool {
	line, at := p.line, 0
	for i := range p.template.steps {
		s := &p.template.steps[i]
		end := at + len(s.before)
		if end > len(line) || string(line[at:end]) != string(s.before) {
			return false
		} else if s.member == nil {
			return end == len(line)
		}
		if at = p.value(end, s.member, s.depth); at < 0 {
			return false
		}
	}
	return false
}
