;;; cgis-mode-tests.el --- What a user does in Emacs -*- lexical-binding: t; -*-

;;; Commentary:

;; These run in a folder with the files that emacs.rs has written, after the manual's set-up.

;;; Code:

(require 'cl-lib)
(require 'eglot)
(require 'ert)

(defvar cgis-mode-hook)

(defconst cgis-tests--patience 90
  "How many seconds anything may take before it counts as a hang.")

(defun cgis-tests--text (file)
  "The text of FILE."
  (with-temp-buffer (insert-file-contents file) (buffer-string)))

(defun cgis-tests--open (text)
  "Show TEXT in a new buffer, in the mode that a fragment gets, with no server."
  (switch-to-buffer (generate-new-buffer "test"))
  (insert text)
  (let ((buffer-file-name "/a.cgish")
        (cgis-mode-hook nil))
    (set-auto-mode)))

(defun cgis-tests--go-to (text)
  "Move to the start of the first TEXT."
  (goto-char (point-min))
  (let ((case-fold-search nil)) (search-forward text))
  (goto-char (match-beginning 0)))

(defun cgis-tests--has-lines (text)
  "Check that the buffer has the lines of TEXT, and name the first that differs."
  (cl-mapc (lambda (found wanted) (should (equal found wanted)))
           (split-string (buffer-substring-no-properties (point-min) (point-max)) "\n")
           (split-string text "\n"))
  (should (equal (buffer-string) text)))

(defun cgis-tests--wait (condition)
  "Wait until the function CONDITION gives a true value."
  (let ((end (+ (float-time) cgis-tests--patience)))
    (while (not (funcall condition))
      (should (< (float-time) end))
      (accept-process-output nil 0.02))))

(ert-deftest cgis-highlights ()
  (cgis-tests--open (cgis-tests--text "totals.cgis"))
  (font-lock-ensure)
  (pcase-dolist (`(,text . ,face) '(("//@" . font-lock-preprocessor-face)
                                    ("run" . font-lock-preprocessor-face)
                                    ("N = 100" . nil)
                                    ("INTERFACE" . font-lock-keyword-face)
                                    ("float" . font-lock-type-face)
                                    ("Doubles" . font-lock-comment-face)
                                    ("twice" . font-lock-function-name-face)
                                    ("abs" . font-lock-builtin-face)
                                    ("forall" . font-lock-keyword-face)))
    (cgis-tests--go-to text)
    (should (equal (list text (get-text-property (point) 'face)) (list text face)))))

(ert-deftest cgis-comments ()
  (let ((text (cgis-tests--text "totals.cgis")))
    (cgis-tests--open text)
    (dolist (line '("result = sum;" "//@   N = 100"))
      (cgis-tests--go-to line)
      (comment-line 1)
      (cgis-tests--go-to (concat "// " line))
      (comment-line 1)
      (cgis-tests--has-lines text))))

(ert-deftest cgis-indents-while-typing ()
  (let* ((text (cgis-tests--text "indented.cgis"))
         (flat (replace-regexp-in-string "^ +" "" text)))
    (cgis-tests--open "")
    (execute-kbd-macro (string-replace "\n" "\r" flat))
    (cgis-tests--has-lines text)
    (cgis-tests--open flat)
    (indent-region (point-min) (point-max))
    (cgis-tests--has-lines text)))

(ert-deftest cgis-keeps-the-indentation-of-the-examples ()
  (dolist (file (split-string (getenv "CGIS_EXAMPLES") path-separator))
    (cgis-tests--open (cgis-tests--text file))
    (let ((inhibit-message t)) (indent-region (point-min) (point-max)))
    (ert-info (file) (cgis-tests--has-lines (cgis-tests--text file)))))

(ert-deftest cgis-goes-from-an-error-to-a-run ()
  (find-file "totals.cgis")
  (cgis-tests--go-to "sum;")
  (insert "a")
  ;; Eglot connects after the command that has opened the file.
  (run-hooks 'post-command-hook)
  (cgis-tests--wait #'eglot-current-server)
  (flymake-start)
  (cgis-tests--wait #'flymake-diagnostics)
  (should (cl-some (lambda (it) (string-match-p "asum" (flymake-diagnostic-text it))) (flymake-diagnostics)))
  (delete-char -1)
  (goto-char (point-min))
  ;; After a key, Eglot asks in the minibuffer and not with a menu.
  (let ((last-nonmenu-event ?a)
        (completing-read-function
         (lambda (_prompt actions &rest _) (car (all-completions "Run and profile" actions)))))
    (call-interactively #'eglot-code-actions))
  (cgis-tests--wait (lambda () (with-current-buffer (messages-buffer) (string-match-p " ms on " (buffer-string)))))
  (eglot-shutdown (eglot-current-server)))

;;; cgis-mode-tests.el ends here
