package forward

import (
	"bytes"
	"net/http"

	"github.com/termjail/termjail/internal/base/blank"
)

// A blankingWriter takes the values of credentials out of a response, in case the server repeats them. It
// finds a value as it is and in Base64, and not in any other encoding.
type blankingWriter struct {
	http.ResponseWriter
	values *blank.Set
	// keepsBody is set for a body that is passed on as it is.
	keepsBody bool

	// body writes to blanked.
	body    *blank.Writer
	blanked bytes.Buffer
}

func newBlankingWriter(w http.ResponseWriter, values *blank.Set) *blankingWriter {
	b := &blankingWriter{ResponseWriter: w, values: values}
	b.body = values.Writer(&b.blanked)
	return b
}

// prepare readies a response whose body may change its length.
func (b *blankingWriter) prepare(response *http.Response) error {
	if response.StatusCode == http.StatusSwitchingProtocols {
		return Fail("The server has switched to another protocol, which termjail does not pass on.")
	}
	// A response without a body, such as a 304, may still name an encoding.
	if b.keepsBody || response.Body == http.NoBody {
		return nil
	}
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return Fail("The response is compressed in a way that was not asked for, " +
			"so termjail cannot check that it holds no credential.")
	}
	response.Header.Del("Content-Length")
	return nil
}

// WriteHeader is called for each interim response too.
func (b *blankingWriter) WriteHeader(status int) {
	b.blankHeaders()
	b.ResponseWriter.WriteHeader(status)
}

func (b *blankingWriter) blankHeaders() {
	for _, values := range b.Header() {
		for i, value := range values {
			values[i] = b.values.String(value)
		}
	}
}

func (b *blankingWriter) Write(p []byte) (int, error) {
	if b.keepsBody {
		return b.ResponseWriter.Write(p)
	}
	_, _ = b.body.Write(p) // it never fails
	_, err := b.blanked.WriteTo(b.ResponseWriter)
	return len(p), err
}

// Flush sends all but an end that may be the start of a value.
func (b *blankingWriter) Flush() { _ = http.NewResponseController(b.ResponseWriter).Flush() }

// finish sends the end of the body, and blanks the trailers.
func (b *blankingWriter) finish() {
	b.body.Flush()
	_, _ = b.blanked.WriteTo(b.ResponseWriter) // the client sees that the response is cut short
	b.blankHeaders()
}
