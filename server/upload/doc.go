// Package upload reads files on the caller's machine into the messages of Berth's API, and
// prints those messages as files again. A server never opens a path that a request names,
// so whatever a resource or a template refers to is gathered here.
//
// It is for clients, such as the berth command. It imports the generated API and the
// engines' readers; the server does not import it.
package upload
