"""A rule as the paragraphs of a protocol, written from its tree so that the two cannot drift apart."""

from doserule.language.english.paragraphs import explain

__all__ = ["explain"]
