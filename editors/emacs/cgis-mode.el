;;; cgis-mode.el --- Major mode for CGiS, a data-parallel GPU language -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1"))
;; Keywords: languages
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Highlighting, indentation and comments for .cgis and .cgish files.
;; The mode also tells Eglot of the language server, `cgis lsp'.

;;; Code:

(defgroup cgis nil
  "Editing CGiS programs."
  :group 'languages)

(defcustom cgis-indent-offset 4
  "Columns for each level of indentation.  The formatter uses four."
  :type 'integer
  :safe #'integerp)

;;;; Syntax

(defvar cgis-mode-syntax-table
  (let ((table (make-syntax-table)))
    (dolist (operator (string-to-list "+-%#\\<>=!~&^|?"))
      (modify-syntax-entry operator "." table))
    (modify-syntax-entry ?/ ". 124b" table)
    (modify-syntax-entry ?* ". 23" table)
    (modify-syntax-entry ?\n "> b" table)
    table)
  "Syntax table for `cgis-mode'.")

(defconst cgis--marker-syntax (string-to-syntax ".")
  "The syntax of the //@ that starts a line of a run.")

(defun cgis--syntax-propertize (start end)
  "Make code of the //@ lines between START and END, which look like comments."
  (goto-char start)
  (while (search-forward "//@" end t)
    (let ((marker (match-beginning 0)))
      (unless (nth 8 (save-excursion (syntax-ppss marker)))
        (put-text-property marker (point) 'syntax-table cgis--marker-syntax)))))

;;;; Highlighting

(defconst cgis--font-lock-keywords
  (let ((name '(seq (any alpha "_") (* (any alnum "_")))))
    `((,(rx (group "//@") (* blank)
            (? (group (or "run" "let" "each" "require" "steps" "swap" "until" "expect" "show every"))
               (+ blank) (not (any "= "))))
       (1 font-lock-preprocessor-face)
       (2 font-lock-preprocessor-face nil t))
      (,(rx "#HINT" (? "(" (* (not (any ")\n"))) ")")) . font-lock-preprocessor-face)
      (,(regexp-opt '("PROGRAM" "INTERFACE" "CODE" "CONTROL" "struct" "extern" "intern" "in" "out" "inout" "reduce"
                      "procedure" "template" "instance" "import" "forall" "if" "else" "for" "while" "do"
                      "gather" "lookup" "writeback" "and" "or" "xor" "not" "max" "min"
                      "show" "matvecmul" "matmatmul")
                    'symbols)
       . font-lock-keyword-face)
      ;; These words are not reserved, so what follows them decides.
      (,(rx symbol-start (group (or "break" "continue" "return")) (* blank) ";") 1 font-lock-keyword-face)
      (,(rx symbol-start (group (or "const" "inplace" "steps" "within")) (+ blank) (any alnum "_"))
       1 font-lock-keyword-face)
      (,(rx symbol-start (group "scan" (? (+ blank) (any "xyz")) (? (+ blank) "reverse")) (* blank) "(")
       1 font-lock-keyword-face)
      (,(regexp-opt '("true" "false") 'symbols) . font-lock-constant-face)
      (,(rx symbol-start
            (or (seq (or "float" "double") (or "2x2" "3x3" "4x4"))
                (seq (or "int" "uint" "long" "ulong" "bool" "float" "double") (? (any "234"))))
            symbol-end)
       . font-lock-type-face)
      (,(concat (regexp-opt '("sin" "cos" "tan" "exp" "exp2" "ln" "ld" "sqrt" "flr" "frc" "abs" "hand" "hor"
                              "indexX" "indexY" "indexZ" "indexXY" "indexXYZ" "swap" "sort" "print" "assert")
                            'symbols)
                (rx (* blank) "("))
       1 font-lock-builtin-face)
      (,(rx-to-string `(seq symbol-start (or "procedure" "steps" (seq "template" (* (not ">")) ">"))
                            (+ blank) (group ,name) (* blank) "("))
       1 font-lock-function-name-face)))
  "What `cgis-mode' highlights, besides comments and strings.")

;;;; Indentation

;; These functions read backward from the line, since the code after it is often still missing.

(defconst cgis--section (regexp-opt '("INTERFACE" "CODE" "CONTROL") 'symbols)
  "The keyword of a section.")

(defconst cgis--head (regexp-opt '("if" "for" "while" "forall" "scan" "procedure" "template" "steps") 'symbols)
  "A word after whose parentheses a body follows.")

(defun cgis--skip-back ()
  "Move back to the end of the last token, over comments and //@ lines."
  (forward-comment (- (point)))
  (let (marker)
    (while (setq marker (text-property-any (line-beginning-position) (point) 'syntax-table cgis--marker-syntax))
      (goto-char marker)
      (forward-comment (- (point))))))

(defun cgis--back ()
  "Move to the start of the last token, or of the brackets that it closes."
  (cgis--skip-back)
  (cond ((bobp))
        ((memq (char-syntax (char-before)) '(?w ?_ ?\) ?\"))
         (condition-case nil (backward-sexp) (scan-error (backward-char)))
         (when (looking-at-p "HINT\\_>") (skip-chars-backward "#")))
        (t (backward-char))))

(defun cgis--list-p (open)
  "Whether the bracket at OPEN has entries in it, and not statements."
  (save-excursion
    (goto-char open)
    (or (not (eq (char-after) ?{))
        (progn (cgis--back) (looking-at-p "[=,]"))
        (and (eq (char-after) ?{) (< (point) open (or (ignore-errors (scan-sexps (point) 1)) (point-max)))
             (cgis--list-p (point))))))

(defun cgis--head-start ()
  "If point is at the parentheses of an `if', a loop or a procedure, its start."
  (save-excursion
    (when (eq (char-after) ?\()
      (while (progn (cgis--back)
                    (and (not (bobp)) (not (looking-at-p cgis--head)) (looking-at-p "[[:alnum:]_<>,]"))))
      (and (looking-at-p cgis--head) (point)))))

(defun cgis--before ()
  "What precedes point, apart from hints.
This is the position of a head that lacks its body, `end' for the end of a
statement, or nil within one."
  (save-excursion
    (cgis--skip-back)
    (if (or (bobp) (memq (char-before) '(?\; ?{)))
        'end
      (cgis--back)
      (cond ((looking-at-p cgis--section) 'end)
            ((looking-at-p "\\(?:else\\|do\\)\\_>") (point))
            ((eq (char-after) ?{) (unless (cgis--list-p (point)) 'end))
            ((and (eq (char-after) ?\() (save-excursion (cgis--back) (looking-at-p "#HINT")))
             (cgis--back)
             (cgis--before))
            (t (cgis--head-start))))))

(defun cgis--indentation-at (position)
  "The indentation of the line of POSITION."
  (save-excursion (goto-char position) (current-indentation)))

(defun cgis--statement-indentation ()
  "The indentation of the statement that point is in, or of a block's head."
  (save-excursion
    (let ((before (cgis--before)))
      (if (and (integerp before) (eq (char-after) ?{))
          (cgis--indentation-at before)
        (while (not (cgis--before)) (cgis--back))
        (current-indentation)))))

(defun cgis--if-indentation ()
  "The indentation of the `if' that the `else' at point belongs to, or nil."
  (save-excursion
    (let ((elses 1)
          (limit (1+ (or (nth 1 (syntax-ppss)) 0))))
      (while (and (> elses 0) (> (point) limit))
        (cgis--back)
        (cond ((looking-at-p "if\\_>") (setq elses (1- elses)))
              ((looking-at-p "else\\_>") (setq elses (1+ elses)))))
      (and (= elses 0) (current-indentation)))))

(defun cgis--continued (outer column)
  "COLUMN, unless this line has text that stands further right than OUTER.
The formatter lines up the later lines of a statement in many ways."
  (if (and (not (eolp)) (> (current-indentation) outer)) (current-indentation) column))

(defun cgis--entry-indentation (open)
  "The indentation of a line in the list whose bracket is at OPEN."
  (let ((outer (cgis--indentation-at open)))
    (if (looking-at-p "[])}]")
        outer
      (cgis--continued outer (save-excursion
                               (goto-char (1+ open))
                               (skip-chars-forward " \t")
                               (if (looking-at-p "$\\|//") (+ outer cgis-indent-offset) (current-column)))))))

(defun cgis--block-indentation (open)
  "The indentation of a line in the block whose brace is at OPEN, if any."
  (let ((outer (and open (save-excursion (goto-char open) (cgis--statement-indentation))))
        (before (cgis--before))
        (step (if (eq (char-after) ?{) 0 cgis-indent-offset)))
    (cond ((eq (char-after) ?}) (or outer 0))
          ((and (looking-at-p "else\\_>") (cgis--if-indentation)))
          ((integerp before) (+ (cgis--indentation-at before) step))
          (before (if outer (+ outer cgis-indent-offset) 0))
          (t (let ((start (cgis--statement-indentation))
                   (above (save-excursion (cgis--skip-back) (current-indentation))))
               (cgis--continued start (max (+ start step) above)))))))

(defun cgis-indent-line ()
  "Indent this line as the formatter would."
  (let ((column (save-excursion
                  (back-to-indentation)
                  (let* ((state (syntax-ppss))
                         (open (nth 1 state)))
                    (cond ((nth 8 state) nil)
                          ((and open (cgis--list-p open)) (cgis--entry-indentation open))
                          (t (cgis--block-indentation open)))))))
    (cond ((null column) 'noindent)
          ((> (current-column) (current-indentation)) (save-excursion (indent-line-to column)))
          (t (indent-line-to column)))))

(defun cgis--else-typed-p (_char)
  "Whether the last key has completed an `else' at the start of its line."
  (save-excursion
    (let ((end (point)))
      (back-to-indentation)
      (and (looking-at "else ") (= (match-end 0) end)))))

;;;; The mode

;;;###autoload
(define-derived-mode cgis-mode prog-mode "CGiS"
  "Major mode for CGiS, a data-parallel GPU language."
  (setq-local syntax-propertize-function #'cgis--syntax-propertize
              font-lock-defaults '(cgis--font-lock-keywords)
              indent-line-function #'cgis-indent-line
              indent-tabs-mode nil
              electric-indent-chars (append "{})]" electric-indent-chars)
              comment-start "// "
              comment-end ""
              comment-start-skip "\\(?://+\\|/\\*+\\)[ \t]*")
  (add-hook 'electric-indent-functions #'cgis--else-typed-p nil t))

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.cgish?\\'" . cgis-mode))

(defvar eglot-server-programs)
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(cgis-mode "cgis" "lsp")))

(provide 'cgis-mode)

;;; cgis-mode.el ends here
