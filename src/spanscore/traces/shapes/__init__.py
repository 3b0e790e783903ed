"""Recognises messages, tools and documents by their shape, whatever key they came under."""
