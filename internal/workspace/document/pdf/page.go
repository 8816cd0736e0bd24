package pdf

import (
	"github.com/klippa-app/go-pdfium/requests"
)

// fewLetters is the most text that a scanned page is taken to have, such as a scanner's stamp.
const fewLetters = 200

// A page is what PDFium has found on one page.
type page struct {
	phrases []phrase
	// pictureShare is how much of the page its pictures cover, from 0 up. It is 0 on a page with much text.
	pictureShare float64
}

func (d *document) loadPage(which requests.Page) (page, error) {
	words, err := d.words(which)
	if err != nil {
		return page{}, err
	}
	annotations, err := d.annotations(which)
	if err != nil {
		return page{}, err
	}
	drawn := joinWords(words)
	p := page{phrases: drawn}
	for _, a := range annotations {
		p.phrases = append(p.phrases, a.phraseAmong(drawn))
	}
	if all, _ := p.countLetters(); all <= fewLetters {
		p.pictureShare, err = d.pictureShare(which)
	}
	return p, err
}

// countLetters returns how many letters the page has, and how many of them PDFium had to guess.
func (p page) countLetters() (all, guessed int) {
	for _, ph := range p.phrases {
		all += ph.letters()
		if ph.isGuessed {
			guessed += ph.letters()
		}
	}
	return all, guessed
}

// text returns the lines of the page in reading order, and a note if text is missing.
func (p page) text() string {
	const mostOfPage = 0.5
	all, guessed := p.countLetters()
	switch {
	case all == 0 && p.pictureShare > 0:
		return notePicture
	case all == 0:
		return noteBlank
	case p.pictureShare > mostOfPage:
		return layOut(p.phrases) + noteLittleText
	case guessed > all/2:
		return layOut(p.phrases) + noteUnmapped
	}
	return layOut(p.phrases)
}
