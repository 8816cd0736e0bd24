package gate

// olderCalls is empty, because arm64 has only the calls that take a folder's descriptor.
var olderCalls []call
