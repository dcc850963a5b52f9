libcore_la_SOURCES += %D%/ast.h %D%/lang.h %D%/syntax.h %D%/tokens.c %D%/characters.c %D%/build.c \
    %D%/build.h %D%/declare.c %D%/mistakes.c %D%/check.c %D%/module.c %D%/lookup.c %D%/unknown.c \
    %D%/outline.c

# A release holds the generated scanner and parser, so it builds without flex or bison.
LANG_GENERATED = %D%/lexer.c %D%/parser.c %D%/parser.h
libcore_la_SOURCES += $(LANG_GENERATED)
EXTRA_DIST += %D%/lexer.l %D%/parser.y
MAINTAINERCLEANFILES = $(LANG_GENERATED)

%D%/lexer.c: %D%/lexer.l
	$(AM_V_GEN)$(MKDIR_P) %D% && $(FLEX) -o $@ $(top_srcdir)/%D%/lexer.l
%D%/parser.c: %D%/parser.y
	$(AM_V_GEN)$(MKDIR_P) %D% && $(BISON) -d -Wall -o $@ $(top_srcdir)/%D%/parser.y
%D%/parser.h: %D%/parser.c
	@test -f $@ || test -f $(top_srcdir)/$@ || $(BISON) -d -o %D%/parser.c $(top_srcdir)/%D%/parser.y

# Stated outright, since BUILT_SOURCES does not help when a single target is made.
LANG_OBJECTS = %D%/lexer.lo %D%/tokens.lo %D%/mistakes.lo %D%/lookup.lo %D%/outline.lo
$(LANG_OBJECTS): %D%/parser.h stdlib/embedded.inc

EXTRA_DIST += %D%/editors/hunch.tmLanguage.json %D%/editors/vim/syntax/hunch.vim \
    %D%/editors/vim/ftdetect/hunch.vim
